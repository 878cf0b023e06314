/* The lines of a table, and their order. */
#ifndef PMTOP_VIEW_TABLE_ORDER_H
#define PMTOP_VIEW_TABLE_ORDER_H

#include "pmtop/view/table/column.h"

#define NO_INDEX SIZE_MAX

struct line {
	struct row *row;
	size_t index; /* among the frame's rows, or NO_INDEX */
	/* In a forest: its depth, and a bit for each level at which more siblings follow. */
	unsigned depth;
	uint32_t open_levels;
	/* Private: the sort key. */
	int rank;
	size_t place;
	double value;
	const char *text;
};

/* Sorts by a column, whose `row` is ignored. Lines that tie stay in the order of their ids. */
void order_sort(struct line *lines, size_t count, const struct cell_source *by);

/* Whether the row of a sorted line still has the value that it was sorted by. */
bool order_still_holds(const struct line *line, const struct cell_source *by);

/* Moves each process of sorted lines under its parent, and keeps the order among siblings. */
void order_forest(struct line *lines, size_t count);

/* The first of the `height` lines in sight, scrolled just enough to show `line`, or NO_INDEX. */
size_t order_scroll(size_t first, size_t height, size_t count, size_t line);

/* The branches to draw before a line's name. */
void order_branches(const struct line *line, char *out, size_t size);

#endif
