/* The body of a row's details. Zero-initialize the struct, and free the trends of its charts. */
#ifndef PMTOP_TUI_WIDGETS_ROW_FIGURES_H
#define PMTOP_TUI_WIDGETS_ROW_FIGURES_H

#include "tui/widgets/row_charts.h"

struct row_figures {
	struct row_charts charts;
	bool lists_all; /* of its threads and files, and not only the busiest */
};

/* Its fields, files, charts, processes, events, metrics and threads. It must have a row. */
void row_figures_draw(struct row_figures *figures, const struct tui *tui, struct list *list,
		      const struct subject *subject);

#endif
