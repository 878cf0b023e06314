/* The running total of each row, carried from one frame to the next. Start from all zeros. */
#ifndef PMTOP_ENGINE_TOTALS_H
#define PMTOP_ENGINE_TOTALS_H

#include "pmtop/model/frame.h"

struct totals {
	struct frame *previous;
	size_t task_count; /* of its first rows, which are its source's tasks, in order */
	bool after_seek;

	/* The latest of each row that is no task's. A frame leaves out those that had no time. */
	struct row *by_kind[ROW_KIND_COUNT], *machine;
	struct row_list cpus; /* by number; NULL for one not seen yet */
};

/*
 * Stores the totals in a frame that nobody else has yet. They start over with another layout or
 * generation. With `recorded`, its rows have theirs, and only the aggregates' are worked out.
 */
void totals_add_frame(struct totals *totals, struct frame *frame, const struct settings *settings,
		      bool recorded);

/* Gives a row its own counts as totals. */
void totals_start_row(struct row *row);

/* Starts over. With `after_seek`, aggregates start from the totals of their members. */
void totals_clear(struct totals *totals, bool after_seek);

#endif
