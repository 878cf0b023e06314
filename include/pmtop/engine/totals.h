/* The running total of each row, carried from one frame to the next. Start from all zeros. */
#ifndef PMTOP_ENGINE_TOTALS_H
#define PMTOP_ENGINE_TOTALS_H

#include "pmtop/model/frame.h"

struct totals {
	struct frame *previous;
	size_t task_count; /* of its first rows, which are its source's tasks, in order */
	bool after_seek;

	/* The latest of each row that is not a task, since a frame omits those that had no time. */
	struct row *by_kind[ROW_KIND_COUNT], *machine;
	struct row_list cpus; /* by number; NULL for one not seen yet */
};

/*
 * Stores the running totals in a frame that is not shared yet. They start over when the layout or
 * generation changes. With `recorded`, the rows already have totals, and only those of the
 * aggregates are computed.
 */
void totals_add_frame(struct totals *totals, struct frame *frame, const struct settings *settings,
		      bool recorded);

/* Gives a row its own counts as totals. */
void totals_start_row(struct row *row);

/* Starts over. With `after_seek`, aggregates start from the totals of their members. */
void totals_clear(struct totals *totals, bool after_seek);

#endif
