/* Adds up the rows of one interval: start, add each row, and finish. */
#ifndef PMTOP_MODEL_ROW_SUM_H
#define PMTOP_MODEL_ROW_SUM_H

#include "pmtop/model/row.h"

struct row_sum {
	const struct layout *layout;
	struct interval interval; /* to be set before the row of a sleeper is added */
	struct row *row;
	struct accumulator *accumulators; /* by slot */
	pid_t last_ran, last_live;	  /* the processes of the latest such rows */
	unsigned details_lacking;	  /* from row_add_details() */
};

void row_sum_start(struct row_sum *sum, const struct layout *layout, enum row_kind kind,
		   struct task *task);

/* The threads of a process must be added one after the other. */
void row_sum_add(struct row_sum *sum, const struct row *row);

/* The caller gets the reference to the row. */
struct row *row_sum_finish(struct row_sum *sum);

#endif
