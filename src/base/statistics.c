#include "pmtop/base/statistics.h"

#include <math.h>

#include "pmtop/base/alloc.h"

/* In median absolute deviations. About ten standard deviations, since run times have long tails. */
#define OUTLIER_DEVIATIONS 15

struct statistics statistics_of(const double *values, size_t count)
{
	struct statistics result = { count, 0, 0, values[0], values[0] };
	double squares = 0;

	/* Welford's method, which gives equal values a deviation of exactly 0. */
	for (size_t i = 0; i < count; i++) {
		double step = values[i] - result.mean;

		result.mean += step / (double)(i + 1);
		squares += step * (values[i] - result.mean);
		result.min = MIN(result.min, values[i]);
		result.max = MAX(result.max, values[i]);
	}
	result.stddev = sqrt(squares / (double)(count - 1));
	return result;
}

/* The 97.5th percentile of Student's t. From 5 degrees of freedom, by Fisher's expansion. */
static double student_t(double degrees)
{
	static const double few[] = { 12.706, 12.706, 4.303, 3.182, 2.776 };

	if (degrees < 5)
		return few[(size_t)degrees];
	return 1.959964 +
	       (2.372272 + (2.822499 + (2.555850 + 1.589534 / degrees) / degrees) / degrees) /
		       degrees;
}

/* Welch and Satterthwaite's degrees of freedom, for a sum of two means with these variances. */
static double welch_t(double variance_a, size_t count_a, double variance_b, size_t count_b)
{
	double variance = variance_a + variance_b;

	if (variance == 0)
		return 0;
	return student_t(1 / (pow(variance_a / variance, 2) / (double)(count_a - 1) +
			      pow(variance_b / variance, 2) / (double)(count_b - 1)));
}

struct ratio statistics_compare(const struct statistics *baseline, const struct statistics *other)
{
	double a = baseline->mean, variance_a = pow(baseline->stddev, 2) / (double)baseline->count;
	double b = other->mean, variance_b = pow(other->stddev, 2) / (double)other->count;
	/* The interval is about b - ratio * a, in which the baseline's variance is scaled. */
	double t = welch_t(variance_a * (a != 0 && b != 0 ? pow(b / a, 2) : 1), baseline->count,
			   variance_b, other->count);
	double divisor = a * a - t * t * variance_a;
	struct ratio ratio = { a != 0 ? b / a : NAN, NAN, NAN,
			       fabs(b - a) > t * sqrt(variance_a + variance_b) };

	if (divisor > 0) {
		double half = t * sqrt(b * b * variance_a + divisor * variance_b);

		ratio.low = (a * b - half) / divisor;
		ratio.high = (a * b + half) / divisor;
	}
	if (ratio.low < 0 && baseline->min >= 0 && other->min >= 0)
		ratio.low = 0;
	return ratio;
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static double sort_for_median(double *values, size_t count)
{
	sort_array(values, count, sizeof(*values), compare_values);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double statistics_median(const double *values, size_t count, double *deviation)
{
	AUTO_FREE double *distances = xmemdup(values, count * sizeof(*values));
	double median = sort_for_median(distances, count);

	for (size_t i = 0; i < count; i++)
		distances[i] = fabs(distances[i] - median);
	*deviation = sort_for_median(distances, count);
	return median;
}

size_t statistics_outliers(const double *values, size_t count)
{
	double deviation, median = statistics_median(values, count, &deviation);
	size_t outliers = 0;

	for (size_t i = 0; i < count; i++)
		outliers += fabs(values[i] - median) >
			    MAX(OUTLIER_DEVIATIONS * deviation, fabs(median) / 10);
	return outliers;
}
