/* One table for many intervals, as --total prints it. */
#ifndef PMTOP_VIEW_TABLE_TOTAL_H
#define PMTOP_VIEW_TABLE_TOTAL_H

#include "pmtop/model/row_total.h"
#include "pmtop/view/table.h"

/* Start from all zeros. */
struct table_total {
	struct frame *frame; /* NULL until one is added */
	struct line_total *lines;
	struct seen *processes, *members;
	struct row_total all, machine;
	uint64_t cgroups_unseen_ns;
};

/* Whether the frame counts the same events as those before it. */
bool table_total_fits(const struct table_total *self, const struct frame *frame);

/* The settings must be the same in every call. */
void table_total_add(struct table_total *self, struct frame *frame,
		     const struct settings *settings);

/* Leaves it all zeros. Returns a table for the caller to free, or NULL if nothing was added. */
struct table *table_total_finish(struct table_total *self, const struct settings *settings);

#endif
