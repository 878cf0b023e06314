/* The part of a refresh that reads the events of events/account.h. Zero-initialize the struct. */
#ifndef PMTOP_SOURCES_ACCOUNTS_ACCOUNTS_H
#define PMTOP_SOURCES_ACCOUNTS_ACCOUNTS_H

#include "sources/accounts/call_accounts.h"
#include "sources/accounts/sleep_poller.h"
#include "sources/accounts/task_account.h"
#include "sources/tasks/refresh.h"

struct accounts {
	/* The processes that the user has named. The array is borrowed. */
	struct selection named;

	/* Private. */
	struct sleep_sites sites;
	struct quotas quotas;
	struct thread_states states;
	unsigned states_unneeded; /* for this many refreshes */
	struct sleep_poller poller;
	struct call_accounts calls;
	struct pressure pressure;
	struct account_context context;
	size_t next_recheck;
	pid_t focus;
};

void accounts_free(struct accounts *self);

/* Call it once the source has read the details, and before refresh_finish(). Only -a has `exits`.
 */
void accounts_read(struct accounts *self, struct refresh *refresh, const struct request *request,
		   const struct thread_exits *exits);

/* Then, with -a, for each task that has no entry. */
void accounts_read_untracked(struct accounts *self, struct row *row);

/* Between refreshes. Returns as a source's work() does. */
uint64_t accounts_work(struct accounts *self, const struct process_table *table);

#endif
