/*
 * Notices when a plan no longer suits the machine: the NMI watchdog was turned on or off, another
 * program took or freed counters, or a core type came online or went offline. A struct replan
 * starts zeroed.
 */
#ifndef PMTOP_SOURCES_COUNTERS_REPLAN_H
#define PMTOP_SOURCES_COUNTERS_REPLAN_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/row.h"

struct replan {
	uint64_t next_check, last_plan, pause_ns;
	unsigned checks;
	bool starved, machine_changed;
};

/* Whether replan_try() should be called now. `total` is the last interval's total, or NULL. */
bool replan_is_due(struct replan *self, const struct plan *plan, const struct row *total);

/*
 * Runs trials, and returns a better plan with the same layout. If there is none, it returns NULL
 * and updates the trial results in `plan`. First disable the counters that pmtop has on itself.
 */
struct plan *replan_try(struct replan *self, struct plan *plan);

#endif
