/*
 * Runs events briefly, on the calling thread, to see what opening them can't show. The kernel
 * checks a group against an empty PMU, and doesn't know which events a hypervisor filters out.
 */
#ifndef PMTOP_PMU_TRIAL_H
#define PMTOP_PMU_TRIAL_H

#include "pmtop/pmu/group.h"

/*
 * The kernel hands out counters in this order: to pinned CPU-wide events (the NMI watchdog is one),
 * to a task's pinned events, to flexible CPU-wide events, and to a task's flexible events. Only
 * flexible events of the same kind take turns.
 */
enum trial_kind {
	/* Is there room beside the pinned events? That is all that counting CPU-wide needs. */
	TRIAL_PINNED,
	TRIAL_PINNED_CPU_WIDE,
	/* Is there room now, beside all other events? Disable pmtop's own on this thread first. */
	TRIAL_FLEXIBLE,
	/* The same, but it spins for up to 50 ms while this thread's other events take their turns.
	 */
	TRIAL_FLEXIBLE_PATIENT,
};

enum trial_result {
	TRIAL_RAN,
	TRIAL_NO_ROOM,
	TRIAL_REFUSED, /* it doesn't even open */
};

enum trial_result trial_run(const struct group *group, enum trial_kind kind);

/*
 * Whether a core event opens and runs, and yet can't count. That is so if it reads 0 over work that
 * must make it count, or reads 0 on a PMU that filters events. `nonzero` says that it is of the
 * first kind, as some generic events are known to be.
 */
bool trial_never_counts(const struct pmus *pmus, const struct variant *variant, bool nonzero);

/* How many counters the CPU-wide events of other programs keep from a trial of this kind, at least.
 */
size_t trial_counters_held(const struct pmus *pmus, enum trial_kind kind);

#endif
