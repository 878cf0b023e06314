/* The part of a refresh that reads the events of model/account.h. Zero-initialize the struct. */
#ifndef PMTOP_ACCOUNTS_ACCOUNTS_H
#define PMTOP_ACCOUNTS_ACCOUNTS_H

#include "pmtop/accounts/sampler.h"
#include "pmtop/accounts/task_account.h"
#include "pmtop/tasks/refresh.h"

struct accounts {
	/* The processes that the user has named. The array is borrowed. */
	struct selection named;

	/* Private. */
	struct sleep_sites sites;
	struct quotas quotas;
	struct sampler sampler;
	struct pressure pressure;
	struct account_context context;
	size_t next_recheck;
	pid_t focus;
};

void accounts_free(struct accounts *self);

/* Call it once the rows have their details, and before refresh_finish(). Only -a has `exits`. */
void accounts_read(struct accounts *self, struct refresh *refresh, const struct request *request,
		   const struct thread_exits *exits);

/* Then, with -a, for each task that has no entry. */
void accounts_read_untracked(struct accounts *self, struct row *row);

/* Between refreshes. Returns as a source's work() does. */
uint64_t accounts_work(struct accounts *self, const struct process_table *table);

#endif
