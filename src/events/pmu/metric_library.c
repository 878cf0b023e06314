#include "pmtop/events/pmu/metric_library.h"

#include <string.h>

#include "events/pmu/vendor_metric.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/plan.h"
#include "pmtop/events/pmu/tables.h"

#define LISTED_MAX 5000
#define TMA_PREFIX "tma_" /* Linux's tables have it, and perfmon's don't */

static bool add_vendor_metric(struct eventset *set, const struct vendor_tables *tables,
			      const struct vendor_metric *metric, const char *name,
			      struct error *error)
{
	struct pmus pmus;

	pmus_read(&pmus);

	struct eventset *alone = vendor_metric_compile(&pmus, tables, metric, name, error);
	bool added = alone && eventset_import_metric(set, alone, 0, error);

	eventset_unref(alone);
	pmus_free(&pmus);
	return added;
}

static bool refuse_unknown(const struct setlist *sets, const struct vendor_tables *tables,
			   const char *name, struct error *error)
{
	struct catalog catalog = { 0 };
	struct error absence = *error;
	char nearest[400];

	metric_library_list(sets, &catalog, error);
	catalog_nearest(&catalog, name, nearest, sizeof(nearest));
	catalog_free(&catalog);
	if (!tables->source)
		return error_usage(error, "no built-in metric is called '%.100s'%s%s%s, and %s",
				   name, *nearest ? " (did you mean " : "", nearest,
				   *nearest ? "?)" : "", absence.text);
	if (*nearest)
		return error_usage(error, "no metric or group is called '%.100s'; did you mean %s?",
				   name, nearest);
	return error_usage(
		error,
		"no metric or group is called '%.100s'; search with: pmtop list metrics TEXT",
		name);
}

static bool add_from_tables(const struct setlist *sets, struct eventset *set, const char *name,
			    struct error *error)
{
	const struct vendor_tables *tables = tables_get(error);

	if (!tables)
		return false;

	const struct vendor_metric *metric = vendor_tables_find_metric(tables, name, NULL);
	bool found = false;

	if (metric)
		return add_vendor_metric(set, tables, metric, metric->name, error);
	for (metric = tables->metrics; metric < tables->metrics + tables->metric_count; metric++) {
		if (!vendor_metric_is_in(metric, name))
			continue;
		if (!add_vendor_metric(set, tables, metric, metric->name, error))
			return error->kind == ERROR_USAGE &&
			       error_prefix(error, "in group %s: ", name);
		found = true;
	}
	metric = found || strncasecmp(name, TMA_PREFIX, strlen(TMA_PREFIX)) != 0
			 ? NULL
			 : vendor_tables_find_metric(tables, name + strlen(TMA_PREFIX), NULL);
	return metric ? add_vendor_metric(set, tables, metric, name, error)
		      : found || refuse_unknown(sets, tables, name, error);
}

/* Returns the index of the first set that shows the metric, or else that has it; or -1. */
static int find_set_with(const struct setlist *sets, const char *name)
{
	int hiding = -1;

	for (size_t i = 0; i < sets->count; i++) {
		int index = eventset_find_metric(sets->items[i], name);

		if (index >= 0 && !sets->items[i]->metrics[index].look.hidden)
			return (int)i;
		if (index >= 0 && hiding < 0 &&
		    appearance_help(&sets->items[i]->metrics[index].look))
			hiding = (int)i;
	}
	return hiding;
}

static bool add_one(const struct setlist *sets, struct eventset *set, const char *name,
		    struct error *error)
{
	int own = eventset_find_metric(set, name), holder = find_set_with(sets, name),
	    group = setlist_find(sets, name);
	bool added = true, any = false;

	if (own >= 0) {
		set->metrics[own].look.hidden = false;
		return true;
	}
	if (holder >= 0)
		return eventset_import_metric(
			set, sets->items[holder],
			(size_t)eventset_find_metric(sets->items[holder], name), error);
	if (group < 0)
		return add_from_tables(sets, set, name, error);

	const struct eventset *from = sets->items[group];

	for (size_t i = 0; added && i < from->metric_count; i++) {
		if (from->metrics[i].look.hidden)
			continue;
		any = true;
		added = from == set || eventset_import_metric(set, from, i, error);
	}
	return added &&
	       (any ||
		error_usage(error, "set %s has no metrics on this machine; see: pmtop list sets",
			    from->name));
}

bool metric_library_add(const struct setlist *sets, struct eventset *set, const char *names,
			struct error *error)
{
	AUTO_FREE char *copy = xstrdup(names);
	bool added = true, any = false;

	for (char *rest = copy; added && rest;) {
		const char *name = text_trim(strsep(&rest, ","));

		added = !*name || add_one(sets, set, name, error);
		any |= *name;
	}
	/* A set needs an event, even if none of its metrics can be counted. */
	if (added && !set->event_count &&
	    eventset_add_event(set, "duration_time", "duration_time", error) == 0)
		set->events[0].look.hidden = true;
	return added &&
	       (any || error_usage(error, "-M needs a name; search with: pmtop list metrics TEXT"));
}

static bool is_listed(const struct catalog *catalog, size_t first, const char *name)
{
	for (size_t i = first; i < catalog->count; i++)
		if (strcasecmp(catalog->entries[i].name, name) == 0)
			return true;
	return false;
}

static void list_groups(const struct vendor_metric *metric, struct catalog *catalog, size_t first)
{
	AUTO_FREE char *copy = xstrdup(metric->groups);

	for (char *rest = copy, *group; (group = strsep(&rest, ";"));)
		if (*group && catalog->count < first + LISTED_MAX &&
		    !is_listed(catalog, first, group))
			catalog_add(catalog, group, CATALOG_GROUP,
				    "The vendor's metrics of this group");
}

bool metric_library_list(const struct setlist *sets, struct catalog *catalog, struct error *error)
{
	const struct vendor_tables *tables = tables_get(error);
	size_t first = catalog->count;

	for (size_t i = 0; i < sets->count; i++)
		for (size_t m = 0; m < sets->items[i]->metric_count; m++) {
			const struct metric *metric = &sets->items[i]->metrics[m];

			if (find_set_with(sets, metric->name) == (int)i)
				catalog_add(catalog, metric->name, CATALOG_METRIC,
					    appearance_help(&metric->look));
		}
	for (size_t i = 0; i < sets->count; i++)
		if (sets->items[i]->metric_count &&
		    !is_listed(catalog, first, sets->items[i]->name))
			catalog_add(catalog, sets->items[i]->name, CATALOG_GROUP,
				    sets->items[i]->title);
	for (size_t i = 0; tables && i < tables->metric_count; i++)
		if (!is_listed(catalog, first, tables->metrics[i].name))
			catalog_add(catalog, tables->metrics[i].name, CATALOG_METRIC,
				    tables->metrics[i].help);
	for (size_t i = 0; tables && i < tables->metric_count; i++)
		list_groups(&tables->metrics[i], catalog, first);
	return tables;
}

static void try_set(struct eventset *set, struct mask events, struct metric_cost *cost)
{
	struct plan *plan = plan_new(set, &(struct probe_options){ 0 });
	const struct multiplexing *multiplexing = &plan->trials.multiplexing;

	cost->coverage =
		multiplexing->counters ? MAX(100 / (int)MAX(multiplexing->groups, 1), 1) : 100;
	mask_for_each(event, events)
		if (plan->layout->events[event].status != STATUS_OK)
			error_usage(&cost->refusal, "%s: %s", set->events[event].name,
				    plan->layout->events[event].reason);
	plan_free(plan);
}

struct metric_cost metric_library_cost(const struct setlist *sets, const struct eventset *set,
				       const char *name, bool trial)
{
	struct eventset *copy = set ? eventset_copy(set) : eventset_new("");
	size_t before = copy->metric_count;
	struct metric_cost cost = { 0 };
	struct mask events = { 0 };
	struct error error;

	if (!metric_library_add(sets, copy, name, &error))
		cost.refusal = error;
	for (size_t i = before; i < copy->metric_count; i++)
		events = mask_or(events, formula_events(copy->metrics[i].formula));
	cost.events = mask_count(events);
	if (!cost.refusal.kind && !cost.events && copy->metric_count > before &&
	    copy->metrics[before].unsupported)
		error_usage(&cost.refusal, "%s", copy->metrics[before].unsupported);
	if (trial && !cost.refusal.kind)
		try_set(copy, events, &cost);
	eventset_unref(copy);
	return cost;
}
