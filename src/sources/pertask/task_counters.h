/* The perf counters and the /proc counters that measure one task under one plan. */
#ifndef PMTOP_SOURCES_PERTASK_TASK_COUNTERS_H
#define PMTOP_SOURCES_PERTASK_TASK_COUNTERS_H

#include "pmtop/sources/counters/perf_counters.h"
#include "sources/pertask/proc_counters.h"
#include "sources/tasks/task_entry.h"

struct task_counters {
	const struct plan *plan;
	struct attach_result attachment;
	struct proc_counters *proc;
	/* The task's identity when it was denied. It is only compared: if it changes, try again. */
	const struct task *denied_as;
	uint64_t attached_at_ns; /* the task's CPU clock when it was attached */
	bool ran_at_attach;	 /* so that clock may have been behind. Cleared by the next read */
	/*
	 * The last interval's CPU time while attached: what the counters saw, and what they missed.
	 */
	uint64_t seen_ns, unseen_ns;
	int64_t gap_ns; /* see reconcile_task() */
	bool froze;	/* the counters saw none of the previous interval's CPU time */
};

/* A task of another user is denied from the start unless `privileged`. The budget frees it. */
struct task_counters *task_counters_new(const struct plan *plan, const struct task_entry *entry,
					bool privileged);

/* Starts the /proc counters from now, if the plan needs them and they are not running. */
void task_counters_start_proc(struct task_counters *counters, const struct task_entry *entry);

/* Drops the /proc counters. Call it when their next reading would span more than one interval. */
void task_counters_drop_proc(struct task_counters *counters);

/* `late` says that the interval has begun, so that what the task has done in it is missed. */
void task_counters_attach(struct task_counters *counters, struct task_entry *entry, bool busy,
			  bool late, size_t descriptors);

/*
 * Fills in the row of a task that ran. `cpu_ns` is its CPU clock now. Returns false if the perf
 * counters could not be read.
 */
bool task_counters_read(struct task_counters *counters, const struct task_entry *entry,
			uint64_t cpu_ns, struct row *row);

/* Whether the last read missed so much CPU time that the counters may have stopped. */
bool task_counters_missed_time(const struct task_counters *counters);

/*
 * Checks whether the counters have stopped, and marks the row if so. The task's details must be
 * fresh. Returns false if they have stopped.
 */
bool task_counters_check_alive(struct task_counters *counters, const struct task_entry *entry,
			       struct row *row);

/* If the task may not be counted, says so in every slot of a row, and returns true. */
bool task_counters_mark_denied(const struct task_counters *counters, struct row *row);

#endif
