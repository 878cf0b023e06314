/* All that measures one task under one plan: counters, the /proc fallback, and totals. */
#ifndef PMTOP_PERTASK_TASK_COUNTERS_H
#define PMTOP_PERTASK_TASK_COUNTERS_H

#include "pmtop/pertask/attach.h"
#include "pmtop/pertask/proc_counters.h"
#include "pmtop/tasks/task_entry.h"

struct task_counters {
	const struct plan *plan;
	struct attachment attachment;
	struct proc_counters *proc;
	const struct task *denied_as; /* compared only: another identity is worth another try */
	uint64_t attached_at_ns;      /* the task's CPU clock then */
	uint64_t seen_ns, unseen_ns;  /* of the last interval's CPU time while attached */
	bool froze;		      /* in the interval before, the counters saw none of it */
};

/* A task of another user is denied from the start unless `privileged`. */
struct task_counters *task_counters_new(const struct plan *plan, const struct task_entry *entry,
					bool privileged);

/* Hands over the counters, for the caller to close. May return NULL. */
struct perf_counters *task_counters_detach(struct task_counters *counters, enum status why);
struct perf_counters *task_counters_free(struct task_counters *counters);

/* Makes the /proc fallback count from now. */
void task_counters_start_proc(struct task_counters *counters, const struct task_entry *entry);

/* When its next reading would hold more than one interval. */
void task_counters_drop_proc(struct task_counters *counters);

void task_counters_attach(struct task_counters *counters, struct task_entry *entry, bool busy,
			  size_t descriptors);

/* Fills in a row for a task that ran. `cpu_ns` is its CPU clock now. Fails if a read did. */
bool task_counters_read(struct task_counters *counters, const struct task_entry *entry,
			uint64_t cpu_ns, struct row *row);

/* Whether the last read saw so little of the CPU time that the task should be looked at. */
bool task_counters_missed_time(const struct task_counters *counters);

/* Judges such a row once the task's details are fresh. Fails if the counters are dead. */
bool task_counters_check_alive(struct task_counters *counters, const struct task_entry *entry,
			       struct row *row);

/* If the task may not be counted, says so in every slot of a row, and returns true. */
bool task_counters_mark_denied(const struct task_counters *counters, struct row *row);

#endif
