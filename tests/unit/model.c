/* Formulas, event lists, accumulators and text. */
#include <locale.h>
#include <math.h>
#include <string.h>

#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/model/reading.h"
#include "pmtop/model/waits.h"
#include "unit.h"

/* Events are worth 10, 20, 30... in the order in which they are named. */
static double evaluate(const char *text)
{
	static const double counts[] = { 10, 20, 30, 40 };
	struct eventset *set = eventset_new("test");
	struct error error;

	assert_true(eventset_add_metric(set, "m", text, &error));

	double value = formula_evaluate(set->metrics[0].formula,
					&(struct formula_inputs){ counts, 2, 0.5 });

	eventset_unref(set);
	return value;
}

static void formulas_follow_arithmetic(UNUSED void **state)
{
	assert_true(evaluate("1 + 2 * 3 - 4 / 2") == 5);
	assert_true(evaluate("-(a + b) * 2") == -60);
	assert_true(evaluate("cache-misses - cache") == -10);
	assert_true(evaluate("a-1") == 9);
	assert_true(evaluate("\"cpu/event=1/\" / seconds / cpu_seconds") == 10);
	assert_true(evaluate("max(a, b, 5) + min(a, 3) + argmax(a, b, 1)") == 24);
	assert_true(isnan(evaluate("max(1, a / 0)")));
}

static void a_mistake_is_located_and_adds_nothing(UNUSED void **state)
{
	static const struct {
		const char *text;
		size_t offset;
	} cases[] = { { "x=a +", 5 },	{ "x=(a", 4 },	   { "x = a b", 6 },
		      { "x=a+\"b", 4 }, { "x=1+f(2)", 4 }, { "cpu=1", 0 } };
	struct eventset *set = eventset_new("test");
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(eventset_define_metric(set, cases[i].text, &error));
		assert_int_equal(error.offset, cases[i].offset);
		assert_int_equal(set->event_count + set->metric_count, 0);
	}
	eventset_unref(set);
}

static void removing_a_metric_takes_those_that_name_it(UNUSED void **state)
{
	static const char *const definitions[] = { "x=a/b", "y=2*x", "z=y+c", "w=b" };
	struct eventset *set = eventset_new("test");

	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		assert_true(eventset_define_metric(set, definitions[i], &(struct error){ 0 }));

	struct eventset *rest = eventset_without_metric(set, 0);

	assert_true(rest->metric_count == 1 && rest->event_count == 1);
	assert_string_equal(rest->events[0].name, "b");
	eventset_unref(rest);
	eventset_unref(set);
}

static void lists_hold_groups_terms_and_names(UNUSED void **state)
{
	static const char *const wrong[] = { "", "a,", "{a", "a}", "{a,{b}}", "{}", "{a}b" };
	struct eventset *set = eventset_new("test");
	struct error error;

	assert_true(eventlist_parse(set, "a, {b,cpu/x=1,name=y/}:u ,a", &error));
	assert_int_equal(set->event_count, 3);
	assert_string_equal(set->events[1].name, "b:u");
	assert_string_equal(set->events[2].name, "y");
	assert_string_equal(set->events[2].spec, "cpu/x=1,name=y/u");
	assert_int_equal(set->groups[0].low, 6);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_false(eventlist_parse(set, wrong[i], &error));
	eventset_unref(set);
}

static struct reading sum_of(struct reading a, struct reading b)
{
	struct accumulator accumulator = { 0 };

	accumulator_add(&accumulator, &a);
	accumulator_add(&accumulator, &b);
	return accumulator_finish(&accumulator);
}

static void sums_scale_long_tasks_alone_and_keep_starved_ones(UNUSED void **state)
{
	struct reading ok = reading_make(100, NS_PER_S, NS_PER_S);

	assert_int_equal(sum_of(ok, reading_make(1000, NS_PER_S, NS_PER_S / 4)).count, 4100);
	assert_int_equal(sum_of(reading_make(50, 1000, 1000), reading_make(0, 1000, 0)).count, 100);
	assert_int_equal(sum_of(ok, reading_make(0, NS_PER_S, 0)).count, 200);
	assert_int_equal(sum_of(reading_make(0, 5, 0), reading_make(0, 5, 0)).status,
			 STATUS_STARVED);
	assert_int_equal(sum_of(ok, (struct reading){ .status = STATUS_DENIED }).caveat,
			 CAVEAT_MEMBERS);
	assert_int_equal(sum_of(ok, (struct reading){ .status = STATUS_IDLE }).caveat, CAVEAT_NONE);
}

static void text_is_cleaned_and_measured(UNUSED void **state)
{
	char text[] = "a\033[m\n\xc2\x9b\xff\xe2\x80\x8f\xed\xa0\x80é";
	char out[16];

	assert_string_equal(text_clean(text), "a?[m???????é");
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_int_equal(text_fit(out, sizeof(out), "日本語", 5), 4);
	assert_string_equal(out, "日本");
	setlocale(LC_CTYPE, "C");
	assert_int_equal(text_fit(out, sizeof(out), "日本語", 5), 3);
	assert_string_equal(out, "???");
}

static void small_numbers_never_read_as_zero(UNUSED void **state)
{
	char out[NUMBER_TEXT];

	assert_string_equal(number_compact(out, 0), "0");
	assert_string_equal(number_compact(out, 0.0003), "3e-04");
	assert_string_equal(number_compact(out, 999.6), "1.00k");
	assert_string_equal(number_compact(out, 3.1e9), "3.10G");
	assert_string_equal(number_grouped(out, 1234567), "1,234,567");
}

static void the_main_preemptor_outlasts_many_brief_ones(UNUSED void **state)
{
	struct waits *total = waits_new();

	for (pid_t round = 0; round < 3 * WAITS_MAX; round++) {
		struct task *brief = task_new(&(struct task){ .pid = 100 + round });
		struct task *steady = task_new(&(struct task){ .pid = 1 });
		struct waits *interval = waits_new();

		waits_add_preemptor(interval, brief, 1);
		if (round >= 2 * WAITS_MAX)
			waits_add_preemptor(interval, steady, 10);
		waits_merge(total, interval, 0);
		waits_unref(interval);
		task_unref(brief);
		task_unref(steady);
	}
	waits_sort(total);
	assert_int_equal(total->preemptors[0].task->pid, 1);
	assert_int_equal(total->preemptors[0].ns, 10 * WAITS_MAX);
	waits_unref(total);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formulas_follow_arithmetic),
		cmocka_unit_test(a_mistake_is_located_and_adds_nothing),
		cmocka_unit_test(removing_a_metric_takes_those_that_name_it),
		cmocka_unit_test(lists_hold_groups_terms_and_names),
		cmocka_unit_test(sums_scale_long_tasks_alone_and_keep_starved_ones),
		cmocka_unit_test(the_main_preemptor_outlasts_many_brief_ones),
		cmocka_unit_test(text_is_cleaned_and_measured),
		cmocka_unit_test(small_numbers_never_read_as_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
