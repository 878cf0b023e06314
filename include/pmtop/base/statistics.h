/* What a few measurements say about their mean, and about the ratio of two means. */
#ifndef PMTOP_BASE_STATISTICS_H
#define PMTOP_BASE_STATISTICS_H

#include "pmtop/base/util.h"

struct statistics {
	size_t count;
	double mean, stddev, min, max;
};

/* It needs two values or more. */
struct statistics statistics_of(const double *values, size_t count);

struct ratio {
	double value;	  /* NaN where the baseline's mean is 0 */
	double low, high; /* the 95% interval; NaN where the baseline's mean might be 0 */
	bool significant; /* the means differ, at the same level */
};

/* Fieller's interval, which leaves out 1 exactly when Welch's test tells the means apart. */
struct ratio statistics_compare(const struct statistics *baseline, const struct statistics *other);

/*
 * How many values are far from the median, both by the spread of the others and by a tenth of it.
 */
size_t statistics_outliers(const double *values, size_t count);

/* Of at least one value. Also gives their median absolute deviation. */
double statistics_median(const double *values, size_t count, double *deviation);

#endif
