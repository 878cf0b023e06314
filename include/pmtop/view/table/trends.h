/*
 * The recent values of some cells of a table, for sparklines and charts. It keeps them from one
 * call to the next, so the history is read only for a cell that is new. Zero-initialize the struct.
 */
#ifndef PMTOP_VIEW_TABLE_TRENDS_H
#define PMTOP_VIEW_TABLE_TRENDS_H

#include "pmtop/model/history.h"
#include "pmtop/view/table/table.h"

#define TREND_MAX 120

struct trend_key {
	struct row *row;
	size_t column; /* among the table's */
};

struct trend {
	struct trend_key key;
	size_t known;		  /* how many of the values have been read */
	double values[TREND_MAX]; /* newest first; NaN where there is none */
};

struct trends {
	struct trend *items;
	size_t count;

	/* Private: what the values are of. */
	struct frame *frame;
	enum row_by by;
	struct selection selection;
};

/* Afterwards the items are those of the keys, in order, with `length` values up to the table's. */
void trends_update(struct trends *self, const struct table *table, const struct history *history,
		   const struct trend_key *keys, size_t count, size_t length);
void trends_free(struct trends *self);

/* The same for the total of all rows, into `values`. It costs little, so nothing is kept. */
void trend_of_total(const struct table *table, const struct history *history,
		    const struct column *column, double *values, size_t length);

/* The time that the last `length` intervals span. The current one stands in for those not kept. */
uint64_t trend_span_ns(const struct table *table, const struct history *history, size_t length);

#endif
