/*
 * What a launched tree's groups counted, less what the rows of its tasks hold. The tasks are read a
 * moment before the tree, so a small difference is carried over to the next interval, where it
 * cancels out. Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_PERTASK_REMAINDER_H
#define PMTOP_SOURCES_PERTASK_REMAINDER_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/row.h"

struct remainder {
	struct balance *balances; /* by slot */
};

void remainder_free(struct remainder *remainder);

/*
 * Adds an interval. `tree` has the plan's counts, and `tasks` is the sum of the tasks' rows.
 * Returns whether the tree's groups have seen more than `skew_ns` of CPU time that the tasks' have
 * not.
 */
bool remainder_add(struct remainder *remainder, const struct plan *plan, const struct row *tree,
		   const struct row *tasks, uint64_t skew_ns);

/* Moves what has built up to the row's slots. `tree` is as in the last remainder_add(). */
void remainder_take(struct remainder *remainder, const struct plan *plan, const struct row *tree,
		    struct row *row);

#endif
