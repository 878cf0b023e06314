#include "pmtop/pmu/inventory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/generic.h"
#include "pmtop/pmu/tables.h"
#include "pmtop/pmu/terms.h"
#include "pmtop/pmu/topdown.h"
#include "pmtop/pmu/tracepoint.h"
#include "pmtop/pmu/vendor.h"

static void add_generic(struct catalog *catalog)
{
	/* `operations` says how many of loads, stores and prefetches a cache has, in that order. */
	static const struct {
		const char *name, *help;
		size_t operations;
	} caches[] = {
		{ "L1-dcache", "Level 1 data cache", 3 },
		{ "L1-icache", "Level 1 instruction cache", 1 },
		{ "LLC", "Last-level cache", 3 },
		{ "dTLB", "Data TLB", 3 },
		{ "iTLB", "Instruction TLB", 1 },
		{ "branch", "Branch predictor", 1 },
		{ "node", "Local memory", 3 },
	};
	static const char *const counts[] = { "loads",	      "load-misses", "stores",
					      "store-misses", "prefetches",  "prefetch-misses" };
	char name[64], help[160];

	for (const struct generic_event *event = generic_events;
	     event < generic_events + generic_event_count; event++) {
		snprintf(help, sizeof(help), "%s%s%s", event->help,
			 event->alias ? "; also called " : "", event->alias ? event->alias : "");
		catalog_add(catalog, event->name,
			    event->account			? "proc"
			    : event->type == PERF_TYPE_SOFTWARE ? "software"
								: "hardware",
			    help);
	}
	for (size_t c = 0; c < ARRAY_SIZE(caches); c++) {
		for (size_t i = 0; i < 2 * caches[c].operations; i++) {
			snprintf(name, sizeof(name), "%s-%s", caches[c].name, counts[i]);
			snprintf(help, sizeof(help), "%s: %s", caches[c].help, counts[i]);
			catalog_add(catalog, name, "cache", help);
		}
	}
}

static void add_aliases(const struct pmu *pmu, struct catalog *catalog)
{
	struct names aliases;
	char name[512], terms[256];

	terms_list(pmu, "events", &aliases);
	for (size_t i = 0; i < aliases.count; i++) {
		snprintf(name, sizeof(name), "%s/%s/", pmu->name, aliases.items[i]);
		pmu_read(pmu->name, "events", aliases.items[i], terms, sizeof(terms));
		catalog_add(catalog, name, "pmu", terms);
	}
	names_free(&aliases);
}

struct vendor_list {
	struct catalog *catalog;
	const struct vendor_tables *tables; /* may be NULL */
};

static void add_from_libpfm(const char *name, const char *help, void *context)
{
	const struct vendor_list *list = context;
	size_t count;

	if (!list->tables || !vendor_tables_find_event(list->tables, name, &count))
		catalog_add(list->catalog, name, "vendor", help);
}

static void add_vendor(struct catalog *catalog)
{
	struct error ignored;
	const struct vendor_tables *tables = tables_get(&ignored);

	for (size_t i = 0; tables && i < tables->event_count; i++)
		if (!i || !text_equal(tables->events[i].name, tables->events[i - 1].name))
			catalog_add(catalog, tables->events[i].name, "vendor",
				    tables->events[i].help);
	vendor_list(add_from_libpfm, &(struct vendor_list){ catalog, tables });
}

void inventory_read(const struct pmus *pmus, struct catalog *catalog)
{
	struct names tracepoints;

	*catalog = (struct catalog){ 0 };
	add_generic(catalog);
	for (size_t i = 0; i < pmus->count; i++)
		add_aliases(&pmus->items[i], catalog);
	add_vendor(catalog);
	tracepoint_list(&tracepoints);
	for (size_t i = 0; i < tracepoints.count; i++)
		catalog_add(catalog, tracepoints.items[i], "tracepoint", "");
	names_free(&tracepoints);
}

static struct probe_result try_spec(const struct pmus *pmus, const char *spec)
{
	struct encoding encoding;
	struct probe probe;

	probe_spec(pmus, spec, &(struct probe_options){ 0 }, &encoding, &probe);
	encoding_free(&encoding);
	if (probe.proc)
		probe.result.status = STATUS_OK;
	return probe.result;
}

void inventory_try(const struct pmus *pmus, struct catalog_entry *entry)
{
	struct probe_result result = try_spec(pmus, entry->name);

	if (result.status != STATUS_OK)
		entry->reason = xstrdup(result.reason);
	entry->status = (int)result.status;
}

bool inventory_has(const char *name)
{
	struct encoding encoding = { 0 };
	struct pmus pmus;
	struct error ignored;
	char alias[256];
	bool has = false;

	pmus_read(&pmus);
	if (generic_find(name))
		has = try_spec(&pmus, name).status != STATUS_UNSUPPORTED;
	else if (strchr(name, '/'))
		has = encode_event(&pmus, name, &encoding, &ignored) && encoding.count;
	else
		has = pmus.cores && topdown_encode(name, &(uint64_t){ 0 });
	for (size_t i = 0; !has && !generic_find(name) && i < pmus.count; i++)
		has = terms_find_alias(&pmus.items[i], name, alias, sizeof(alias));
	encoding_free(&encoding);
	pmus_free(&pmus);
	return has;
}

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

bool inventory_check(const char *spec, struct error *error)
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

bool inventory_check_set(const struct eventset *set, struct error *error)
{
	for (size_t i = 0; i < set->event_count; i++)
		if (!inventory_check(set->events[i].spec, error))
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

bool inventory_can_count(const struct pmus *pmus, const struct eventset *set)
{
	struct probe probe = { .result.status = STATUS_UNSUPPORTED };

	for (size_t i = 0; i < set->event_count; i++)
		if (!is_quick_hardware_event(set->events[i].spec))
			return true;
	for (size_t i = 0; i < set->event_count && probe.result.status != STATUS_OK; i++) {
		struct encoding encoding;

		if (set->events[i].unsupported)
			continue;
		probe_spec(pmus, set->events[i].spec, &(struct probe_options){ 0 }, &encoding,
			   &probe);
		encoding_free(&encoding);
	}
	return probe.result.status == STATUS_OK;
}
