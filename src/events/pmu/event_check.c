#include "pmtop/events/pmu/event_check.h"

#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"

static void suggest(const struct pmus *pmus, const char *name, struct error *error)
{
	struct catalog catalog;
	char nearest[400];

	inventory_read(pmus, &catalog);
	for (size_t i = 0; i < generic_event_count; i++)
		if (generic_events[i].alias)
			catalog_add(&catalog, generic_events[i].alias, "", "");
	catalog_nearest(&catalog, name, nearest, sizeof(nearest));
	catalog_free(&catalog);
	if (*nearest)
		error_usage(error, "no event is called '%s'; did you mean %s?", name, nearest);
	else if (strchr(name, '-'))
		text_append(error->text, sizeof(error->text),
			    " (in a formula, a minus takes spaces)");
}

bool event_check(const char *spec, struct error *error)
{
	struct encoding encoding;
	struct pmus pmus;

	pmus_read(&pmus);

	bool valid = encode_event(&pmus, spec, &encoding, error);

	if (encoding.unknown_name)
		suggest(&pmus, encoding.unknown_name, error);
	encoding_free(&encoding);
	pmus_free(&pmus);
	return valid;
}

bool event_check_set(const struct eventset *set, struct error *error)
{
	for (size_t i = 0; i < set->event_count; i++)
		if (!event_check(set->events[i].spec, error))
			return false;
	return true;
}

static bool is_quick_hardware_event(const char *spec)
{
	const struct generic_event *generic = generic_find(spec);
	uint64_t config;

	return generic ? !generic->account && generic->type == PERF_TYPE_HARDWARE
		       : generic_find_cache(spec, &config) || strstr(spec, "/event=") ||
				 text_starts(spec, "topdown-") || text_equal(spec, "slots");
}

bool event_check_can_count(const struct pmus *pmus, const struct eventset *set)
{
	for (size_t i = 0; i < set->event_count; i++)
		if (!is_quick_hardware_event(set->events[i].spec))
			return true;
	for (size_t i = 0; i < set->event_count; i++)
		if (!set->events[i].unsupported &&
		    inventory_probe(pmus, set->events[i].spec).status == STATUS_OK)
			return true;
	return false;
}
