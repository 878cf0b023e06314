/* One table for many intervals, as --total prints it. */
#ifndef PMTOP_VIEW_TABLE_TABLE_TOTAL_H
#define PMTOP_VIEW_TABLE_TABLE_TOTAL_H

#include "pmtop/model/total.h"
#include "pmtop/view/table/process_tally.h"
#include "pmtop/view/table/table.h"

/* Start from all zeros. */
struct table_total {
	struct frame_total frames;
	struct line_total *lines;
	struct process_tally processes;
	uint64_t cgroups_unseen_ns;
};

/* Whether the frame counts the same events as those before it. */
bool table_total_fits(const struct table_total *self, const struct frame *frame);

/* The settings must be the same in every call. */
void table_total_add(struct table_total *self, struct frame *frame,
		     const struct settings *settings);

/* Returns a table for the caller to free, or NULL if nothing was added. */
struct table *table_total_so_far(const struct table_total *self, const struct settings *settings);

/* Leaves it all zeros. */
void table_total_clear(struct table_total *self);

/* Does both of those. */
struct table *table_total_finish(struct table_total *self, const struct settings *settings);

/* The total of a range of a recording, as far as it has been added up. */
struct range_total {
	struct table *table; /* NULL if there is none */
	uint64_t start_ns;   /* the wall time at which its first interval began */
	bool finished;
	bool set_changed; /* it ends early, where other events were counted */
};

#endif
