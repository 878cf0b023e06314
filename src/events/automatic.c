/* The ratios, such as IPC, that are added to any set that has their events. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/events/eventset.h"

struct ratio {
	const char *name, *factor;
	const char *numerator, *denominator, *denominator_alias;
	struct threshold warn;
};

static const struct ratio ratios[] = {
	{ "ipc", "", "instructions", "cycles", "cpu-cycles", { -1, 1 } },
	{ "cache_miss_percent", "100 * ", "cache-misses", "cache-references", "", { 0, 0 } },
	{ "branch_miss_percent",
	  "100 * ",
	  "branch-misses",
	  "branches",
	  "branch-instructions",
	  { 0, 0 } },
};

/* If the event is `base`, returns its modifiers, which may be "". Otherwise returns NULL. */
static const char *modifiers_of(const struct set_event *event, const char *base)
{
	size_t length = strcspn(event->spec, ":");

	return length == strlen(base) && strncasecmp(event->spec, base, length) == 0
		       ? event->spec + length
		       : NULL;
}

static bool add_ratio(struct eventset *set, const struct ratio *ratio,
		      const struct set_event *numerator, const struct set_event *denominator)
{
	const char *upper = modifiers_of(numerator, ratio->numerator);
	const char *lower = modifiers_of(denominator, ratio->denominator);
	struct error ignored;

	if (!lower)
		lower = modifiers_of(denominator, ratio->denominator_alias);
	if (!upper || !lower || strcmp(upper, lower) != 0)
		return false;

	char *text = xasprintf("%s%s / %s", ratio->factor, numerator->name, denominator->name);
	bool added = eventset_add_metric(set, ratio->name, text, &ignored);

	free(text);
	if (added) {
		struct metric *metric = &set->metrics[set->metric_count - 1];

		metric->automatic = true;
		metric->warn = ratio->warn;
		metric->look.hidden = numerator->implied && denominator->implied;
	}
	return added;
}

void eventset_add_automatic(struct eventset *set)
{
	size_t count = set->event_count;

	for (size_t r = 0; r < ARRAY_SIZE(ratios); r++) {
		bool present = eventset_find_metric(set, ratios[r].name) >= 0;

		for (size_t pair = 0; !present && pair < count * count; pair++)
			present = add_ratio(set, &ratios[r], &set->events[pair / count],
					    &set->events[pair % count]);
	}
}

void eventset_rename_automatic(struct eventset *set, const char *name, const char *true_name)
{
	int index = eventset_find_metric(set, name);
	struct error ignored;

	if (index < 0 || !set->metrics[index].automatic || set->metrics[index].unsupported)
		return;
	mask_for_each(event, formula_events(set->metrics[index].formula))
		if (set->events[event].unsupported)
			return;
	if (eventset_find_metric(set, true_name) < 0 &&
	    eventset_add_metric(set, true_name, set->metrics[index].text, &ignored)) {
		set->metrics[set->metric_count - 1].automatic = true;
		set->metrics[set->metric_count - 1].look.hidden = set->metrics[index].look.hidden;
	}
	set->metrics[index].unsupported =
		xasprintf("on this CPU, its events measure %s instead", true_name);
	set->metrics[index].look.hidden = true;
}
