/* Turns what one task's perf_event groups counted in an interval into a reading for each slot. */
#ifndef PMTOP_SOURCES_COUNTERS_DELTAS_H
#define PMTOP_SOURCES_COUNTERS_DELTAS_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/row.h"

/*
 * How many 64-bit words hold one task's counts. They are the results of reading each of the plan's
 * groups, one after another.
 */
size_t deltas_words(const struct plan *plan);

/*
 * Adds one task's counts to the accumulators (one for each slot) and to the row's counts by core
 * type. Returns the task's CPU time as its groups measured it. `time_shares` is the fraction of
 * that time spent on each core type of a hybrid CPU. If it is NULL, the fractions are estimated
 * from the groups' running times.
 */
uint64_t deltas_accumulate(const struct plan *plan, const uint64_t *words,
			   const double *time_shares, struct accumulator *accumulators,
			   struct row *row);

/* Stores the accumulated counts in the row, for the slots that perf_event groups count. */
void deltas_store(const struct plan *plan, const struct accumulator *accumulators, struct row *row);

/*
 * Marks the slots that perf_event groups count. A status other than STATUS_OK replaces their
 * counts. Otherwise the counts that have no caveat yet get this one.
 */
void deltas_mark(const struct plan *plan, struct row *row, enum status status, enum caveat caveat);

#endif
