/* Reads the kernel's accounts of one row's task, which is a thread or a process with all its
 * threads. */
#ifndef PMTOP_SOURCES_ACCOUNTS_TASK_ACCOUNT_H
#define PMTOP_SOURCES_ACCOUNTS_TASK_ACCOUNT_H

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

/* Whether a stale row's details must be read before its accounts. */
bool task_account_needs_details(const struct account_context *context,
				const struct task_entry *entry, const struct row *row);

/* For a row that holds for later intervals: whether each thread is still where it was. */
bool task_account_sleeps_on(const struct task_entry *entry);

/* Whether the last reading found that the thread, or the process's leader, has exited. */
bool task_account_saw_exit(const struct task_entry *entry);

/*
 * Fills in a row's accounts and its waits. The row must not be shared. `entry` is NULL for a task
 * that only the BPF program saw. Returns whether all its threads slept in the ordinary way, so that
 * the row holds for later intervals too.
 */
bool task_account_read(const struct account_context *context, struct task_entry *entry,
		       struct row *row);

/* NULL if the entry has no such thread. */
struct thread_account *task_account_find(const struct task_entry *entry, pid_t tid);

#endif
