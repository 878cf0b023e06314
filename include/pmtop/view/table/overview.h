/* The series of each figure over a whole recording, for its timeline, and the spikes in it. */
#ifndef PMTOP_VIEW_TABLE_OVERVIEW_H
#define PMTOP_VIEW_TABLE_OVERVIEW_H

#include "pmtop/base/timespan.h"
#include "pmtop/view/table/column.h"

#define OVERVIEW_PARTS 2048

/* The worst interval in each of the equal parts of a recording. */
struct time_series {
	uint64_t first, last;	      /* the recording's positions */
	bool low_is_worst;	      /* as with IPC */
	float values[OVERVIEW_PARTS]; /* NaN where there is none */
	uint64_t positions[OVERVIEW_PARTS];
	double progress; /* the share of the recording that has been read, from 0 to 1 */
};

/* Start from all zeros, but for the first two. */
struct overview {
	uint64_t first, last; /* the recording's positions */
	/* Private. */
	struct figure *figures;
	size_t count;
	struct layout *layout; /* of the last frame */
	struct columns columns;
};

void overview_free(struct overview *self);

/* In any order. It needs only the frame's total. */
void overview_add(struct overview *self, const struct frame *frame);

/* A column's series, by its name. It has no values if no frame had that column. */
void overview_get(const struct overview *self, const char *name, struct time_series *series);

/* The worst value in each of `count` equal parts, last first. */
void time_series_plot(const struct time_series *series, double *values, size_t count);

/* The worst interval in one of those parts, counted from the first; or 0. */
uint64_t time_series_worst_in(const struct time_series *series, size_t index, size_t count);

/* The worst interval of the next spike after a position, or before it; or 0. */
uint64_t time_series_find_spike(const struct time_series *series, uint64_t position, bool forward);

#endif
