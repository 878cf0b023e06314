/* A row's stacked bar: its pipeline slots in a top-down set, or its threads' time in a set of
 * waits. */
#ifndef PMTOP_TUI_WIDGETS_BREAKDOWN_H
#define PMTOP_TUI_WIDGETS_BREAKDOWN_H

#include "pmtop/view/table/table.h"

struct breakdown;

/* NULL if the table's set has none. */
const struct breakdown *breakdown_of(const struct table *table);

/* The width of its heading, which is a legend. */
int breakdown_width(const struct breakdown *self);
void breakdown_draw_heading(const struct breakdown *self, unsigned attributes);

/* Draws nothing where the row lacks a share. `override` is as for bar_draw(). */
void breakdown_draw(const struct breakdown *self, const struct table *table, const struct row *row,
		    int width, unsigned override);

#endif
