/* Metric definitions, a line each. A formula must give the same value once it has been printed. */
#include <math.h>

#include "fuzz.h"
#include "pmtop/events/eventset.h"

static bool answer(const char *name, const char *argument, double *value,
		   UNUSED struct error *error)
{
	*value = (double)(strlen(argument ? argument : name) % 3);
	return true;
}

static void check_printing(struct eventset *set, size_t index, const struct formula_inputs *inputs)
{
	double value = formula_evaluate(set->metrics[index].formula, inputs);
	char *text = eventset_print_formula(set, set->metrics[index].formula);
	size_t events = set->event_count;
	struct error error;

	if (isinf(value))
		abort();
	/* It may have grown past a limit, or have names that only a backslash can spell. */
	if (eventset_add_metric(set, "printed", text, &error) && set->event_count == events) {
		double again = formula_evaluate(
			set->metrics[eventset_find_metric(set, "printed")].formula, inputs);

		if (again != value && !(isnan(again) && isnan(value)))
			abort();
	}
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct eventset *set = eventset_new("fuzz");
	char *text = fuzz_text(data, size), *rest = text;
	double counts[EVENTS_MAX];
	struct error error;

	formula_set_machine(answer);
	for (size_t i = 0; i < EVENTS_MAX; i++)
		counts[i] = (double)(i * i * i);
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (!eventset_define_metric(set, line, &error) && error.offset > strlen(line))
			abort();

	struct eventset *copy = eventset_copy(set);

	for (size_t i = 0, count = copy->metric_count; i < count; i++)
		check_printing(copy, i, &(struct formula_inputs){ counts, 1, 0 });
	eventset_unref(copy);
	eventset_unref(set);
	free(text);
	return 0;
}
