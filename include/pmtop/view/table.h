/* A frame, filtered and sorted. The screen and every output format show one of these. */
#ifndef PMTOP_VIEW_TABLE_H
#define PMTOP_VIEW_TABLE_H

#include "pmtop/view/column.h"

#define NO_INDEX SIZE_MAX

struct line {
	struct row *row;
	size_t index; /* among the frame's rows, or NO_INDEX */
	/* Where it hangs in a forest: its depth, and a bit for each level that has more to come. */
	unsigned depth;
	uint32_t open_levels;
	/* Private: the sort key. */
	int rank;
	size_t place;
	double value;
	const char *text;
};

struct table {
	struct frame *frame;
	struct settings settings;
	struct columns columns;
	const struct column *sort;
	struct line *lines;
	size_t count;
	struct row **sums; /* the rows that it made itself */
	size_t sum_count;
};

struct table *table_new(struct frame *frame, const struct settings *settings);
void table_free(struct table *table);

struct cell table_cell(const struct table *table, const struct column *column,
		       const struct row *row);

/* The line about the same thing as a row of any frame, or NO_INDEX. */
size_t table_find(const struct table *table, const struct row *row);

/* The row that a table of another frame would have about the same thing, or NULL. Unref it. */
struct row *table_row_in(const struct table *table, const struct frame *frame,
			 const struct row *row);

/* Whether a row of the frame is one of those that a sum is of. */
bool table_is_member(const struct table *table, const struct row *sum, const struct row *row);

/* The first line of a window of that height, moved as little as brings `line` into it. */
size_t table_scroll(const struct table *table, size_t first, size_t height, size_t line);

/* Whether these settings look at the name or memory of rows that are out of sight. */
bool table_needs_all_details(const struct settings *settings);

#endif
