/* Divides one thread's wall time into running, queued and blocked, from one refresh to the next. */
#ifndef PMTOP_SOURCES_ACCOUNTS_THREAD_ACCOUNT_H
#define PMTOP_SOURCES_ACCOUNTS_THREAD_ACCOUNT_H

#include "pmtop/base/proc_stat.h"
#include "pmtop/events/account.h"
#include "pmtop/linux/proc_thread.h"
#include "sources/accounts/sleep_samples.h"

/* A thread's times, where they have been read ahead of the rest. */
struct latest_times {
	bool known;
	uint64_t cpu_ns, queued_ns, timeslices;
	const char *function; /* as in a struct thread_state, or NULL */
};

/* For a thread that is not known yet, set its id and zero the rest. */
struct thread_account {
	pid_t tid;
	char name[TASK_NAME_MAX + 1];
	char state;   /* as last read; 0 before that */
	bool ran;     /* in the last interval */
	bool worked;  /* in it, and for more than a moment */
	bool exited;  /* all its time has been given out */
	bool missing; /* from /proc, at the last refresh */
	bool io_denied;
	struct latest_times latest; /* only during a refresh */
	struct thread_totals totals;
	uint64_t
		early_queued_ns; /* of a wait that had not ended, and so is not in the totals yet */
	struct sleep_samples samples;
};

/* What a thread did in an interval. */
struct thread_gain {
	struct thread_totals totals;
	uint64_t blocked_ns;
	bool ran;
	bool still_queued; /* see CAVEAT_STILL_QUEUED */
	bool incomplete;   /* part of its time or its counts is unknown */
};

/* How to read the threads of one row. */
struct thread_reading {
	struct sleep_sites *sites;
	pid_t pid;
	unsigned accounts; /* an ACCOUNT_BIT() for each that is wanted */
	uint64_t span_ns, since_boot_ns;
	bool recheck;	    /* read the state of a thread that did not run, too */
	bool slept;	    /* it has not run, unless it has `latest` times */
	bool brief;	    /* its stat is needed only if it isn't found in an idle sleep */
	bool ends_interval; /* the interval ended because this process exited */
	/* These spare reading again what is known about a row of one thread. Each may be NULL. */
	const struct proc_stat *stat;
	const uint64_t *cpu_ns;
};

/* Returns false if the thread is gone. A thread that has never been read counts from its start. */
bool thread_account_read(struct thread_account *self, const struct thread_reading *reading,
			 struct thread_gain *gain);

/* The same from the totals that it exited with. `wall_ns` is how much of the interval it lived. */
void thread_account_exit(struct thread_account *self, const struct thread_totals *totals,
			 uint64_t wall_ns, struct thread_gain *gain);

/* Whether it is queued or stalled, so that its state can change though it doesn't run. */
bool thread_account_is_held_up(const struct thread_account *self);

#endif
