/* The running total of each row, carried from one frame to the next. Start from all zeros. */
#ifndef PMTOP_ENGINE_TOTALS_H
#define PMTOP_ENGINE_TOTALS_H

#include "pmtop/model/total.h"

struct totals {
	struct frame *previous;
	size_t task_count; /* of its first rows, which are its source's tasks, in order */
	bool after_seek;
	struct absent_task
		*absent; /* those that left the selection while they lived, oldest first */

	/* The latest of each row that is not a task, since a frame omits those that had no time. */
	struct row *by_kind[ROW_KIND_COUNT], *machine;
	struct row_list cpus; /* by number; NULL for one not seen yet */
};

/*
 * Stores the totals in the rows of a frame that nobody else has yet, unless they are `recorded`
 * with theirs. Totals start over with another layout or generation.
 */
void totals_add_rows(struct totals *totals, struct frame *frame, bool recorded);

/* What the totals of commands, users and cgroups are needed for. */
struct aggregate_views {
	const struct settings *shown;
	bool interactive;		  /* the user may change the filter */
	const struct selection *recorded; /* NULL unless recording. A replay may show any */
	bool replaying;			  /* frames may leave out the tasks that slept */
};

/* Then, once any exited rows have been added, gives the frame the totals of its aggregates. */
void totals_finish_frame(struct totals *state, struct frame *frame,
			 const struct aggregate_views *views);

/* Starts over. With `after_seek`, aggregates start from the totals of their members. */
void totals_clear(struct totals *totals, bool after_seek);

#endif
