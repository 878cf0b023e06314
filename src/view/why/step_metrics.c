#include "pmtop/view/why/step_metrics.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define APPEND_TEXT(...) text_append(out, CAPTION_MAX, __VA_ARGS__)

/* A CPU without top-down may have the last two. */
static const struct known_metric {
	const char *name;
	const char *words; /* that follow a share; NULL for IPC */
} known[] = {
	{ "ipc", NULL },
	{ "retiring_percent", "retiring" },
	{ "bad_speculation_percent", "bad speculation" },
	{ "frontend_bound_percent", "frontend bound" },
	{ "backend_bound_percent", "backend bound" },
	{ "frontend_stall_percent", "of cycles stalled in the front end" },
	{ "backend_stall_percent", "of cycles stalled in the back end" },
};

_Static_assert(ARRAY_SIZE(known) <= STEP_METRICS_MAX, "a step may have them all");

size_t step_metrics(const struct frame *frame, const struct why_step *step,
		    struct step_metric out[STEP_METRICS_MAX])
{
	size_t count = 0, slots[EVENTS_MAX];

	for (size_t i = 0; step->counts && i < ARRAY_SIZE(known); i++) {
		int index = eventset_find_metric(frame->layout->set, known[i].name);

		if (index < 0)
			continue;

		const struct metric *metric = &frame->layout->set->metrics[index];

		layout_choose_slots(frame->layout, formula_events(metric->formula), slots);

		struct cell cell = cell_of_metric(frame, step->counts, metric, slots);

		if (isfinite(cell.value) && !cell.weak)
			out[count++] = (struct step_metric){ known[i].name, cell };
	}
	return count;
}

static const char *words_of(const struct step_metric *metric)
{
	size_t i = 0;

	while (!text_equal(known[i].name, metric->name))
		i++;
	return known[i].words;
}

static int by_value_descending(const void *a, const void *b)
{
	const struct step_metric *first = a, *second = b;

	return COMPARE(second->cell.value, first->cell.value);
}

bool step_metrics_describe(const struct frame *frame, const struct why_step *step,
			   char out[CAPTION_MAX])
{
	struct step_metric metrics[STEP_METRICS_MAX];
	size_t count = step_metrics(frame, step, metrics);
	size_t first_share = count && !words_of(&metrics[0]);

	*out = '\0';
	if (first_share)
		APPEND_TEXT("IPC %s%.2f", cell_mark(&metrics[0].cell), metrics[0].cell.value);
	sort_array(metrics + first_share, count - first_share, sizeof(*metrics),
		   by_value_descending);
	for (size_t i = first_share; i < count; i++) {
		if (i)
			APPEND_TEXT(i == first_share ? "; " : ", ");
		APPEND_TEXT("%s%.0f%% %s", cell_mark(&metrics[i].cell), metrics[i].cell.value,
			    words_of(&metrics[i]));
	}
	if (count && frame->layout->user_only)
		APPEND_TEXT(" (user mode only)");
	return count;
}
