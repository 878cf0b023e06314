/* What the accounts keep of one task from a refresh to the next. */
#ifndef PMTOP_SOURCES_ACCOUNTS_ENTRY_ACCOUNT_H
#define PMTOP_SOURCES_ACCOUNTS_ENTRY_ACCOUNT_H

#include "sources/accounts/quotas.h"
#include "sources/accounts/thread_account.h"

/* It is one allocation, which the task's entry frees. */
struct task_account {
	uint64_t user_ns, system_ns, rss_bytes;
	int64_t ahead_ns; /* by how much the threads' CPU time exceeds the process's, which is read
			     first */
	uint64_t unsplit_ns; /* CPU time since its user and system time were read */
	/* For running_threads.c: the process's clock, and how much of it is of threads that are
	 * gone. */
	uint64_t clock_ns, departed_ns;
	struct last_cgroup cgroup;
	uint64_t cgroup_queued_ns; /* in the interval in which that was read */
	size_t count;
	struct thread_account threads[]; /* by id */
};

#endif
