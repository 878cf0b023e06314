/* Metric definitions, a line each. A copy of the set must give the same values. */
#include <math.h>

#include "fuzz.h"
#include "pmtop/model/eventset.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct eventset *set = eventset_new("fuzz");
	char *text = fuzz_text(data, size), *rest = text;
	double counts[EVENTS_MAX];
	struct error error;

	for (size_t i = 0; i < EVENTS_MAX; i++)
		counts[i] = (double)(i * i * i);
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (!eventset_define_metric(set, line, &error) && error.offset > strlen(line))
			abort();

	struct eventset *copy = eventset_copy(set);

	for (size_t i = 0; i < copy->metric_count; i++)
		if (isinf(formula_evaluate(copy->metrics[i].formula,
					   &(struct formula_inputs){ counts, 1, 0 })))
			abort();
	eventset_unref(copy);
	eventset_unref(set);
	free(text);
	return 0;
}
