/* The statistics of pmtop compare, on seeded samples. */
#include "pmtop/base/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "unit.h"

#define TRIALS 20000
#define RUNS_MAX 30

static struct statistics sample(size_t runs, double mean, double stddev)
{
	double values[RUNS_MAX];

	for (size_t i = 0; i < runs; i++)
		values[i] =
			mean + stddev * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
	return statistics_of(values, runs);
}

/* With 20,000 trials, 5% is 1,000 and three standard deviations are 92. */
static void equal_inputs_are_called_different_one_time_in_twenty(UNUSED void **state)
{
	for (size_t runs = 10; runs <= RUNS_MAX; runs += 10) {
		unsigned different = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			struct statistics a = sample(runs, 100, 5), b = sample(runs, 100, 5);
			struct ratio ratio = statistics_compare(&a, &b);

			assert_int_equal(ratio.significant, ratio.low > 1 || ratio.high < 1);
			different += ratio.significant;
		}
		assert_in_range(different, 900, 1100);
	}
}

static void the_interval_holds_the_true_ratio_19_times_in_20(UNUSED void **state)
{
	unsigned missed = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct statistics a = sample(10, 100, 12), b = sample(10, 300, 4);
		struct ratio ratio = statistics_compare(&a, &b);

		missed += ratio.low > 3 || ratio.high < 3;
	}
	assert_in_range(missed, 900, 1100);
}

static void constant_values_and_a_baseline_of_0_are_handled(UNUSED void **state)
{
	struct statistics none = sample(5, 0, 0), some = sample(5, 0.1, 0);

	assert_true(some.stddev == 0);
	assert_false(statistics_compare(&some, &some).significant);
	assert_false(statistics_compare(&none, &none).significant);
	assert_true(statistics_compare(&none, &some).significant);
	assert_true(isnan(statistics_compare(&none, &some).value));
	assert_true(statistics_compare(&some, &none).high == 0);
}

static void an_outlier_is_far_by_both_spread_and_size(UNUSED void **state)
{
	assert_int_equal(statistics_outliers((double[]){ 100, 101, 99, 100, 180 }, 5), 1);
	assert_int_equal(statistics_outliers((double[]){ 100, 100, 100, 100, 105 }, 5), 0);
	assert_int_equal(statistics_outliers((double[]){ 100, 130, 70, 110, 180 }, 5), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_inputs_are_called_different_one_time_in_twenty),
		cmocka_unit_test(the_interval_holds_the_true_ratio_19_times_in_20),
		cmocka_unit_test(constant_values_and_a_baseline_of_0_are_handled),
		cmocka_unit_test(an_outlier_is_far_by_both_spread_and_size),
	};

	srand48(1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
