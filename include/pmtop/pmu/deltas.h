/* From what one task's kernel groups counted in an interval to a reading for each slot. */
#ifndef PMTOP_PMU_DELTAS_H
#define PMTOP_PMU_DELTAS_H

#include "pmtop/model/row.h"
#include "pmtop/pmu/plan.h"

/* How many words a task takes: for each group of the plan in turn, what reading it gives. */
size_t deltas_words(const struct plan *plan);

/*
 * Adds one task to the accumulators, which are by slot, and to the row's core shares. Returns its
 * CPU time as the groups saw it. `time_shares` is the part of that on each core type of a hybrid
 * CPU, or NULL to have it worked out from the groups' running times.
 */
uint64_t deltas_accumulate(const struct plan *plan, const uint64_t *words,
			   const double *time_shares, struct accumulator *accumulators,
			   struct row *row);

/* Stores the accumulators of the slots that groups count. */
void deltas_store(const struct plan *plan, const struct accumulator *accumulators, struct row *row);

#endif
