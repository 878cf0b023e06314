/* What a total and a summary make of intervals that have no count. */
#include "pmtop/model/total.h"

#include "unit.h"

/* Adds two intervals of one event, and gives the readings of their total and their summary. */
static void add_up(struct reading first, struct reading second, struct reading *sum,
		   struct reading *summary)
{
	struct eventset *set = eventset_new("");

	eventset_add_event(set, "a", "a", &(struct error){ 0 });

	struct layout *layout = layout_provisional(set);
	struct frame *frame = frame_new(layout);
	struct frame_total total = { 0 };

	frame->total = row_new_remainder(layout, STATUS_OK);
	for (int i = 0; i < 2; i++) {
		frame->total->readings[0] = i ? second : first;
		frame_total_add(&total, frame);
	}
	frame_unref(frame);
	frame = frame_total_so_far(&total);
	*sum = frame->total->readings[0];
	frame_unref(frame);
	frame = frame_total_summarize(&total, 0);
	*summary = frame->total->readings[0];
	frame_unref(frame);
	frame_total_clear(&total);
	layout_unref(layout);
	eventset_unref(set);
}

static void only_a_summary_is_scaled_over_a_starved_interval(UNUSED void **state)
{
	struct reading sum, summary;

	add_up(reading_make(500, NS_PER_S, NS_PER_S / 2), reading_make(0, NS_PER_S / 10, 0), &sum,
	       &summary);
	assert_int_equal(sum.count, 1000);
	assert_int_equal(sum.caveat, CAVEAT_INTERVALS);
	assert_int_equal(summary.count, 1100);
	assert_int_equal(summary.caveat, CAVEAT_NONE);
}

static void other_gaps_leave_a_lower_bound(UNUSED void **state)
{
	const struct reading gaps[] = {
		{ .status = STATUS_LOST },
		{ .status = STATUS_STARVED, .enabled_ns = 100 * NS_PER_S },
		{ .status = STATUS_STARVED,
		  .enabled_ns = NS_PER_S,
		  .caveat = CAVEAT_ONE_CORE_TYPE },
	};
	struct reading sum, summary;

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		add_up(reading_make(1000, NS_PER_S, NS_PER_S), gaps[i], &sum, &summary);
		assert_int_equal(summary.count, 1000);
		assert_true(caveat_is_lower_bound(summary.caveat));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_summary_is_scaled_over_a_starved_interval),
		cmocka_unit_test(other_gaps_leave_a_lower_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
