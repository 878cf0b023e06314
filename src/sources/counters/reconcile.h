/*
 * Checks what counters saw against the kernel's accounts of CPU time. Every mode that counts tasks
 * does so here, because each side has a blind spot:
 *
 * - Counters stop at a setuid exec, with no error. They also miss the end of each task's exit, and
 *   a moment of each wakeup, which is no reason to doubt their counts.
 * - The accounts lack the children of a process that ignores SIGCHLD.
 */
#ifndef PMTOP_SOURCES_COUNTERS_RECONCILE_H
#define PMTOP_SOURCES_COUNTERS_RECONCILE_H

#include "pmtop/events/pmu/plan.h"
#include "sources/counters/tree_account.h"

/*
 * For one task, whose counters saw `counted_ns` while its clock gained `clock_ns`: gives task-clock
 * and cpu-clock the time that they missed. *gap_ns starts at 0, and carries the rest.
 */
void reconcile_task(const struct plan *plan, struct row *row, uint64_t counted_ns,
		    uint64_t clock_ns, int64_t *gap_ns);

/* Whether one task's counters missed so much of its CPU time that they may have stopped. */
bool reconcile_task_falls_short(uint64_t counted_ns, uint64_t missed_ns);

/* For counters that descendants inherit. */
struct reconciler {
	uint64_t counted_ns, accounted_ns; /* the CPU time so far, by each side */
	uint64_t missed_ns;		   /* by the counters, in the last interval */
	bool detached;			   /* the counters have missed work */
	bool unwaited; /* the accounts have. Known only once the command has ended */
	/* Private. */
	struct tree_account first, last;
	struct proc_machine machine_first, machine_last;
	bool attached; /* to tasks that were running, whose orphans pmtop does not adopt */
	int64_t gap_ns;
	uint64_t all_missed_ns, last_counted_ns;
	int own[2]; /* inherited events to check with, or -1; see open_own() */
	uint64_t own_words[GROUP_WORDS + 2];
};

/*
 * `so_far` is what the tasks used before the counters were opened. `command` is a launched one that
 * waits for its exec, or 0.
 */
void reconcile_start(struct reconciler *self, const struct plan *plan, pid_t command,
		     const struct tree_account *so_far);
void reconcile_end(struct reconciler *self);

/*
 * Corrects or marks a row that the counters have just filled, with their CPU time in its cpu_ns.
 * `account` must have been read before them. Returns whether they saw tasks that it lacks.
 */
bool reconcile_interval(struct reconciler *self, const struct plan *plan, struct row *row,
			const struct tree_account *account);

/*
 * Completes the row of a command's whole run from the usage of its reaped processes, which has the
 * short-lived and the detached ones too. `survivors` says whether others are still running.
 */
void reconcile_run(const struct reconciler *self, const struct plan *plan, struct row *row,
		   const struct child_usage *usage, bool survivors);

/* Why that usage is only a lower bound, if it is. */
enum caveat reconcile_usage_caveat(const struct reconciler *self, bool survivors);

#endif
