/* From what one task's kernel groups counted in an interval to a reading for each slot. */
#ifndef PMTOP_COLLECT_DELTAS_H
#define PMTOP_COLLECT_DELTAS_H

#include "pmtop/model/row.h"
#include "pmtop/pmu/plan.h"

/* How many words a task takes: for each group of the plan in turn, what reading it gives. */
size_t deltas_words(const struct plan *plan);

/*
 * Adds one task to the tallies, which are by slot, and to the row's core shares. Returns its CPU
 * time as the groups saw it.
 */
uint64_t deltas_tally(const struct plan *plan, const uint64_t *words, struct tally *tallies,
		      struct row *row);

/* Stores the tallies of the slots that groups count. */
void deltas_store(const struct plan *plan, const struct tally *tallies, struct row *row);

#endif
