/* The ratios, such as IPC, that are added to any set that has their events. */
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

static bool add_ratio(struct eventset *set, const struct ratio *ratio, const char *name,
		      const struct set_event *numerator, const struct set_event *denominator)
{
	const char *upper = modifiers_of(numerator, ratio->numerator);
	const char *lower = modifiers_of(denominator, ratio->denominator);
	struct error ignored;

	if (!lower)
		lower = modifiers_of(denominator, ratio->denominator_alias);
	if (!upper || !lower || strcmp(upper, lower) != 0)
		return false;

	AUTO_FREE char *text =
		xasprintf("%s%s / %s", ratio->factor, numerator->name, denominator->name);
	bool counted = !numerator->unsupported && !denominator->unsupported;

	if (!eventset_add_metric(set, counted ? name : ratio->name, text, &ignored))
		return false;

	struct metric *metric = &set->metrics[set->metric_count - 1];

	metric->automatic = true;
	metric->warn = ratio->warn;
	metric->look.hidden = numerator->implied && denominator->implied;
	return true;
}

void eventset_add_automatic(struct eventset *set, metric_renamer *rename, const void *context)
{
	size_t count = set->event_count;

	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
		const char *name = rename ? rename(context, ratio->name) : ratio->name;
		bool present = eventset_find_metric(set, ratio->name) >= 0 ||
			       eventset_find_metric(set, name) >= 0;

		for (size_t pair = 0; !present && pair < count * count; pair++)
			present = add_ratio(set, ratio, name, &set->events[pair / count],
					    &set->events[pair % count]);
	}
}
