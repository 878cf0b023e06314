/* Which columns of the table of tasks fit the terminal, and how wide each is. */
#ifndef PMTOP_TUI_WIDGETS_COLUMN_FIT_H
#define PMTOP_TUI_WIDGETS_COLUMN_FIT_H

#include "tui/widgets/breakdown.h"

struct column_fit {
	int *widths; /* by column; 0 for one that there is no room for. The last takes the rest */
	/* These two stand before the last column, each unless its width is 0. */
	int bar_width, history_width;
	const struct breakdown *breakdown;
	bool cmdline; /* there is room for the command line after the name */
};

/*
 * No width depends on a value or on the sort, so that columns keep still. `scrolled` gives most of
 * the room to the last column. The caller frees the widths.
 */
struct column_fit column_fit_make(const struct table *table, int width, bool scrolled);

/* The column at that distance from the left, or NULL for a bar or a history. */
const struct column *column_fit_at(const struct column_fit *fit, const struct table *table, int x);

#endif
