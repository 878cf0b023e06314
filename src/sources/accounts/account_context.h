/* What is known of a refresh when the accounts of its rows are read. */
#ifndef PMTOP_SOURCES_ACCOUNTS_ACCOUNT_CONTEXT_H
#define PMTOP_SOURCES_ACCOUNTS_ACCOUNT_CONTEXT_H

#include "pmtop/linux/bpf/thread_states.h"
#include "sources/accounts/entry_account.h"
#include "sources/tasks/task_entry.h"

/* With -a: what the BPF program saved of a thread that exited in this interval. */
struct thread_exit {
	pid_t pid, tid;
	struct thread_totals totals;
	uint64_t user_ns, system_ns;
	uint64_t wall_ns; /* how much of the interval it lived */
	bool born;	  /* in this interval */
};

struct thread_exits {
	struct thread_exit *items; /* by process and thread */
	size_t count;
	bool complete; /* no thread can have exited without being listed */
};

/* What all the rows of a refresh share. */
struct account_context {
	const struct layout *layout;
	unsigned accounts; /* those to read; waits may be wanted though the layout has none */
	struct sleep_sites *sites;
	struct quotas *quotas;
	struct thread_exits exits;
	const struct thread_states *states; /* of this refresh, or NULL */
	uint64_t span_ns, since_boot_ns;
	bool brief; /* in a set of waits: stale rows have their details read only if they need them
		     */
	bool has_clocks; /* an entry's cpu_ns is the kernel's own clock; with -a it isn't */
	bool births;	 /* some task has been created in this interval */
	bool recheck;	 /* as in struct thread_reading */
	pid_t root;	 /* the launched command, or 0 */
	uid_t uid;
	bool sees_others; /* pmtop may read what other users' tasks sleep in */
};

#endif
