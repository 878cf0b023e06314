/* The part of a refresh that gives rows their system calls, and the files of their I/O. */
#ifndef PMTOP_SOURCES_ACCOUNTS_CALL_ACCOUNTS_H
#define PMTOP_SOURCES_ACCOUNTS_CALL_ACCOUNTS_H

#include "sources/tasks/refresh.h"

/* Zero-initialize it. */
struct call_accounts {
	struct call_account {
		struct call_watch *watch; /* NULL while no row needs the list */
		bool covers_all;	  /* of the launched tree, or of the machine */
		struct call_list *run; /* for the summary; NULL unless it did so from the start */
	} syscalls, files;
	bool running;	 /* an interval has been finished */
	bool unfinished; /* one has been read, and not finished */
};

void call_accounts_free(struct call_accounts *self);

/*
 * Starts and stops watching. Call it once the table is configured, with the request as it was
 * given.
 */
void call_accounts_configure(struct call_accounts *self, const struct process_table *table,
			     const struct request *request);

void call_accounts_read(struct call_accounts *self, struct refresh *refresh);

/* For each frame that is given out, once it has all its rows and its total. */
void call_accounts_finish(struct call_accounts *self, struct frame *frame);

/* Gives a summary the lists of the whole run, and returns it. */
struct frame *call_accounts_summarize(struct call_accounts *self, struct frame *summary);

/* Between refreshes. Returns as a source's work() does. */
uint64_t call_accounts_work(struct call_accounts *self);

#endif
