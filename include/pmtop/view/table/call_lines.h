/*
 * A row's system calls or files as lines of text, which the screen and the text output share.
 * `detail` is DETAIL_SYSCALLS or DETAIL_FILES. The row may lack that list.
 */
#ifndef PMTOP_VIEW_TABLE_CALL_LINES_H
#define PMTOP_VIEW_TABLE_CALL_LINES_H

#include "pmtop/view/table/cell.h"

#define CALL_FIGURES_TEXT 96

/* The name follows the figures, as it may be a long path. */
struct call_line {
	char figures[CALL_FIGURES_TEXT]; /* in columns, with their marks; it ends in two spaces */
	const char *name;		 /* the row's */
	double share;			 /* of the time of all the lines, from 0 to 1 */
};

struct call_line call_lines_heading(enum row_detail detail);

/* The lines are in order, the longest first. */
size_t call_lines_count(const struct row *row, enum row_detail detail);
struct call_line call_lines_get(const struct row *row, enum row_detail detail, size_t index);

/*
 * Why there are no lines, or what their marks mean; or NULL. Of a row that lacks the list, it says
 * that the list was not read, which a live screen that has only just asked may word differently.
 */
const char *call_lines_note(const struct row *row, enum row_detail detail);

enum call_figure {
	CALL_SECONDS,
	CALL_CALLS,
	CALL_ERRORS,
	CALL_READ_BYTES,
	CALL_WRITTEN_BYTES
};

/* One number of an item. Its value is NaN where sampling can't know it. */
struct cell call_lines_cell(const struct call_list *list, const struct call_sum *item,
			    enum call_figure figure);

#endif
