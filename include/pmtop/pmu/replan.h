/*
 * Notices that a plan no longer suits the machine: the NMI watchdog was turned on or off, another
 * program took or freed counters, or a core type came online or went offline. Start from all zeros.
 */
#ifndef PMTOP_PMU_REPLAN_H
#define PMTOP_PMU_REPLAN_H

#include "pmtop/model/row.h"
#include "pmtop/pmu/plan.h"

struct replan {
	uint64_t next_check, last_plan, pause_ns;
	unsigned checks;
	bool starved, machine_changed;
};

/* Whether there is reason to call replan_try(). `total` is of the last interval, and may be NULL.
 */
bool replan_is_due(struct replan *self, const struct plan *plan, const struct row *total);

/*
 * Runs trials, and returns a better plan with the same layout; or NULL, having brought what the
 * plan says of its trials up to date. Disable pmtop's counters on itself first.
 */
struct plan *replan_try(struct replan *self, struct plan *plan);

#endif
