/* The part of a refresh that gives rows their system calls, and the files of their I/O. */
#ifndef PMTOP_SOURCES_ACCOUNTS_CALL_ACCOUNTS_H
#define PMTOP_SOURCES_ACCOUNTS_CALL_ACCOUNTS_H

#include "sources/tasks/refresh.h"

/* Zero-initialize it. */
struct call_accounts {
	bool wanted;
};

void call_accounts_free(struct call_accounts *self);
void call_accounts_read(struct call_accounts *self, struct refresh *refresh,
			const struct request *request);

/* Between refreshes. Returns as a source's work() does. */
uint64_t call_accounts_work(struct call_accounts *self, const struct process_table *table);

#endif
