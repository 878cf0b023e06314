/* Adds up the rows of one interval: start, add each row, and finish. */
#ifndef PMTOP_MODEL_ROW_SUM_H
#define PMTOP_MODEL_ROW_SUM_H

#include "pmtop/model/row.h"

struct row_sum {
	const struct layout *layout;
	struct interval interval;
	struct row *row;
	struct accumulator *accumulators; /* by slot */
	pid_t last_ran, last_live;	  /* the processes of the latest such rows */
	unsigned details_lacking;	  /* from row_add_details() */
	bool without_details;		  /* for the caller to set */
};

struct row_sum row_sum_start(const struct layout *layout, struct interval interval,
			     enum row_kind kind, struct task *task);

/* The threads of a process must be added one after the other. */
void row_sum_add(struct row_sum *sum, const struct row *row);

/* The caller gets the reference to the row. */
struct row *row_sum_finish(struct row_sum *sum);

/* All three steps, for rows that are not those of sleepers. Any of them may be NULL. */
struct row *row_sum_of(const struct layout *layout, enum row_kind kind, struct task *task,
		       struct row *const *rows, size_t count);

#endif
