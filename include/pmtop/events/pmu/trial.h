/*
 * A trial runs events briefly on the calling thread, to find problems that opening them doesn't
 * show. On opening, the kernel checks a group only against an empty PMU, and it doesn't know which
 * events a hypervisor filters out.
 */
#ifndef PMTOP_EVENTS_PMU_TRIAL_H
#define PMTOP_EVENTS_PMU_TRIAL_H

#include "pmtop/events/pmu/group.h"

/*
 * The kernel hands out counters in this order: to pinned CPU-wide events (the NMI watchdog is one),
 * to a task's pinned events, to flexible CPU-wide events, and to a task's flexible events. Only
 * flexible events of the same kind take turns.
 */
enum trial_kind {
	/*
	 * These test for room beside the pinned events, which is all that CPU-wide counting needs.
	 */
	TRIAL_PINNED,
	TRIAL_PINNED_CPU_WIDE,
	/*
	 * This tests for room now, beside all other events. First disable pmtop's own events on
	 * this thread.
	 */
	TRIAL_FLEXIBLE,
	/*
	 * This is like TRIAL_FLEXIBLE, but spins for up to 50 ms while this thread's other events
	 * take their turns.
	 */
	TRIAL_FLEXIBLE_PATIENT,
};

enum trial_result {
	TRIAL_RAN,
	TRIAL_NO_ROOM,
	TRIAL_REFUSED, /* The group doesn't even open. */
};

enum trial_result trial_run(const struct group *group, enum trial_kind kind);

/*
 * Whether a core event opens and runs, but doesn't work. That is so if it reads 0 over work that
 * must make it count, or if it reads 0 on a PMU that filters events. `nonzero` says that any work
 * must make it count; some generic events are known to be like that without being told.
 */
bool trial_never_counts(const struct pmus *pmus, const struct variant *variant, bool nonzero);

/*
 * A lower bound on how many counters are unavailable to this kind of trial because other programs'
 * CPU-wide events hold them.
 */
size_t trial_counters_held(const struct pmus *pmus, enum trial_kind kind);

#endif
