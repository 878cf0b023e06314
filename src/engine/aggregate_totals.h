/*
 * The running totals of commands, users and cgroups. Each is the sum of the aggregate's own counts,
 * so it does not fall when a member exits or moves.
 */
#ifndef PMTOP_ENGINE_AGGREGATE_TOTALS_H
#define PMTOP_ENGINE_AGGREGATE_TOTALS_H

#include "pmtop/model/total.h"

/* What the totals are needed for. */
struct aggregate_views {
	const struct settings *shown;
	bool interactive; /* the user may change the filter */
	const struct selection
		*recorded; /* NULL unless recording. A replay may show any aggregates */
	bool replaying;	   /* frames may leave out the tasks that slept */
};

/*
 * Adds the totals that a frame lacks, before it is shared. Those of `previous`, which may be NULL,
 * go on. With `midway`, the others start from the totals of their members rather than from 0.
 */
void aggregate_totals_update(struct frame *frame, const struct frame *previous,
			     const struct aggregate_views *views, bool midway);

#endif
