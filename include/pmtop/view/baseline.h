/* Some past seconds, and how each cell has changed from them. */
#ifndef PMTOP_VIEW_BASELINE_H
#define PMTOP_VIEW_BASELINE_H

#include "pmtop/view/table.h"

struct baseline;

/* Of frames with one layout, oldest first. NULL if they hold no interval. */
struct baseline *baseline_new(struct frame *const *frames, size_t count);
void baseline_free(struct baseline *self);

/* Call it for each new table. Returns false if that counts other events. */
bool baseline_follow(struct baseline *self, const struct table *table);

/* Its time and length. */
const struct frame *baseline_frame(const struct baseline *self);

/* Such as +12%, x15 or new. NULL where the cell is no measurement, or has no value. */
const char *baseline_change(const struct baseline *self, const struct column *column,
			    const struct row *row, const struct cell *cell, char out[NUMBER_TEXT]);

#endif
