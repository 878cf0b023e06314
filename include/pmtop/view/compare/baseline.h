/* Some past seconds, and how each cell has changed from them. */
#ifndef PMTOP_VIEW_COMPARE_BASELINE_H
#define PMTOP_VIEW_COMPARE_BASELINE_H

#include "pmtop/model/history.h"
#include "pmtop/view/table/table.h"

struct baseline;

/* Of the seconds up to a frame of the history. NULL if it is not there. */
struct baseline *baseline_new(const struct history *history, const struct frame *last);
void baseline_free(struct baseline *self);

/* Call it for each new table. Returns false if that counts other events. */
bool baseline_follow(struct baseline *self, const struct table *table);

/* Its time and length. */
const struct frame *baseline_frame(const struct baseline *self);

/* Such as +12%, x15 or new. NULL where the cell is no measurement, or has no value. */
const char *baseline_change(const struct baseline *self, const struct column *column,
			    const struct row *row, const struct cell *cell, char out[NUMBER_TEXT]);

#endif
