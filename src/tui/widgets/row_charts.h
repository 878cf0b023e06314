/* The charts in a row's details. Zero-initialize the struct, and free its trends. */
#ifndef PMTOP_TUI_WIDGETS_ROW_CHARTS_H
#define PMTOP_TUI_WIDGETS_ROW_CHARTS_H

#include "pmtop/view/table/trends.h"
#include "tui/subject.h"

struct row_charts {
	struct trends trends; /* of its CPU time and memory, and then of each event and metric */
	size_t across, length;
};

/* Call it before each drawing. The subject must have a row. */
void row_charts_update(struct row_charts *self, const struct subject *subject);

/* Draws as many charts as fit side by side, or else the rest of them. */
void row_charts_draw(const struct row_charts *self, const struct subject *subject,
		     struct list *list, bool first_line);

#endif
