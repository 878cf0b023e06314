/* A frame, filtered and sorted. The screen and every output format show one of these. */
#ifndef PMTOP_VIEW_TABLE_TABLE_H
#define PMTOP_VIEW_TABLE_TABLE_H

#include "pmtop/view/table/shown_order.h"

/* The part of a table that is on the screen. */
struct viewport {
	size_t first, height;
	struct row *followed;	   /* the selected row, which is kept on the screen; may be NULL */
	pid_t focus;		   /* the process whose waits are shown, or 0 */
	pid_t topdown_pid;	   /* the process whose top-down tree is open, or 0 */
	struct shown_order *order; /* of the rows down to its last; may be NULL */
	unsigned settings_version; /* raised at each change of the settings */
};

struct table {
	struct frame *frame;
	struct settings settings;
	unsigned settings_version; /* the viewport's, in a table that the engine has made */
	struct columns columns;
	const struct column *sort;
	struct line *lines;
	size_t count;
	struct row_list aggregates;  /* the rows that it made itself */
	const struct row *remainder; /* that of a launched tree or of -G, if it is shown; or NULL */
	uint64_t
		cgroups_unseen_ns; /* what its rows hold of the cgroups' time beyond their tasks' */
};

struct table *table_new(struct frame *frame, const struct settings *settings);

/* The same for the screen, where nearly equal rows stay in the order that they were shown in. */
struct table *table_new_steady(struct frame *frame, const struct settings *settings,
			       const struct shown_order *before);

/* The order of its first lines, for the next table. `before` is as for shown_order_new(). */
struct shown_order *table_order(const struct table *table, size_t count,
				struct shown_order *before);

/* Of rows that have been added up over the frame's span. It takes them over. */
struct table *table_of_totals(struct frame *frame, const struct settings *settings,
			      struct row_list rows, uint64_t cgroups_unseen_ns);

/* The same rows in another order. The settings must choose and group tasks as before. */
struct table *table_of_totals_again(const struct table *totals, const struct settings *settings);

void table_free(struct table *table);

struct cell table_cell(const struct table *table, const struct column *column,
		       const struct row *row);

/* The line about the same thing as a row of any frame, or NO_INDEX. */
size_t table_find(const struct table *table, const struct row *row);

/*
 * Returns the row that a table of another frame would have for the same task or aggregate, or NULL.
 * The caller must unref it.
 */
struct row *table_row_in(const struct table *table, const struct frame *frame,
			 const struct row *row);

/* Which of its frame's rows a viewport shows, by index. The caller frees the array. */
size_t *table_visible_rows(const struct table *table, const struct viewport *viewport,
			   size_t *count);

/* Call it once their details have been read. Returns false if that has outdated the order. */
bool table_update_visible(struct table *table, const size_t *rows, size_t count);

/* Whether choosing or ordering the rows takes details, such as memory, of those off the screen. */
bool table_needs_all_details(struct eventset *set, const struct settings *settings);

#endif
