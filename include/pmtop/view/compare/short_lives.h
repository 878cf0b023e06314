/*
 * Without -a, a process that starts and ends between two refreshes is in no row. This tells which
 * rows of a total may lack such work. Start from all zeros.
 */
#ifndef PMTOP_VIEW_COMPARE_SHORT_LIVES_H
#define PMTOP_VIEW_COMPARE_SHORT_LIVES_H

#include "pmtop/view/table/table.h"

struct short_lives {
	struct short_lived *keys; /* of the rows in which a short process was seen */
};

enum shortfall {
	SHORTFALL_NONE,
	SHORTFALL_POSSIBLE, /* its values are approximate */
	SHORTFALL_LIKELY    /* its counts are lower bounds */
};

void short_lives_add(struct short_lives *self, const struct frame *frame, enum row_by by);

/* Whether the time that is in no row of this total could hold most of another total's row. */
bool short_lives_could_hide(const struct table *table, const struct row *row);

/* For one of the table's rows, or the total of its frame. */
enum shortfall short_lives_shortfall(const struct short_lives *self, const struct table *table,
				     const struct row *row);
void short_lives_clear(struct short_lives *self);

#endif
