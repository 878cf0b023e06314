/* The sum of one row over many intervals. model/row_sum.h adds up the rows of one interval. */
#ifndef PMTOP_MODEL_ROW_TOTAL_H
#define PMTOP_MODEL_ROW_TOTAL_H

#include "pmtop/model/frame.h"

/* Start from all zeros. */
struct row_total {
	struct row *row; /* NULL until one is added */
	uint32_t intervals;
	bool *missed; /* by slot: it ran in some interval without being counted */
};

/* Counts and times add up. Memory and threads are the most seen, and names and state the last. */
void row_total_add(struct row_total *total, const struct frame *frame, const struct row *row);

/* Leaves it all zeros. The caller gets the reference to the row, if there is one. */
struct row *row_total_finish(struct row_total *total);

/* What row_total_finish() would return now. */
struct row *row_total_so_far(const struct row_total *total);

#endif
