/* The frames of pmtop stat's runs, as a mean and its standard error for each count. */
#ifndef PMTOP_VIEW_COMPARE_STAT_MEAN_H
#define PMTOP_VIEW_COMPARE_STAT_MEAN_H

#include "pmtop/model/total.h"

/* Welford's running mean and sum of squared deviations. */
struct spread {
	double mean, squares;
};

/* One CPU or cgroup, or the whole target. */
struct stat_part {
	struct frame *frame;	/* once finished. Its total is the mean */
	struct spread *spreads; /* by event */
};

/* Start from all zeros. */
struct stat_mean {
	size_t runs;
	struct frame_total total;
	struct stat_part *parts;
	size_t part_count;
	struct spread span_ns;
	struct frame *last;
};

void stat_mean_add(struct stat_mean *self, struct frame *frame);
void stat_mean_finish(struct stat_mean *self);

/* Leaves it all zeros. */
void stat_mean_clear(struct stat_mean *self);

/* The standard error of the mean, in percent of it. */
double stat_mean_error(const struct stat_mean *self, const struct spread *spread);

#endif
