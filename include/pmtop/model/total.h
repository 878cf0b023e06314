/*
 * Adds up over time; model/row_sum.h adds up the rows of one interval. Each interval keeps its own
 * estimate, so a total is the sum of what its intervals show.
 */
#ifndef PMTOP_MODEL_TOTAL_H
#define PMTOP_MODEL_TOTAL_H

#include "pmtop/model/frame.h"

/* Gives a row its running totals. `before` is the same thing's row in an earlier frame, or NULL. */
void row_carry_totals(struct row *row, const struct row *before);

/* One row over many intervals. Start from all zeros. */
struct row_total {
	struct row *row; /* NULL until one is added */
	uint32_t intervals;
	unsigned details_lacking; /* from row_add_details() */
	struct count_gap *gaps;	  /* by slot */
};

/* Counts and times add up. Memory and threads are the most seen, and names and state the last. */
void row_total_add(struct row_total *total, const struct frame *frame, const struct row *row);

/* Returns a new row, or NULL if none was added. */
struct row *row_total_so_far(const struct row_total *total);

void row_total_clear(struct row_total *total);

/* Frames of one layout, without their rows of tasks, CPUs and cgroups. Start from all zeros. */
struct frame_total {
	struct frame *head; /* NULL until one is added */
	struct row_total all, machine;
	struct row_total *parts;
	size_t part_count;
};

void frame_total_add(struct frame_total *total, const struct frame *frame);

/* Returns a new FRAME_TOTAL. A frame must have been added. */
struct frame *frame_total_so_far(const struct frame_total *total);

/*
 * Likewise a FRAME_SUMMARY, for its source to correct. Where an event was starved in only some
 * intervals, it is scaled up over those, so that the summary does not depend on their length.
 */
struct frame *frame_total_summarize(const struct frame_total *total, int exit_status);

void frame_total_clear(struct frame_total *total);

#endif
