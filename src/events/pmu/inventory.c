#include "pmtop/events/pmu/inventory.h"

#include <stdio.h>
#include <string.h>

#include "events/pmu/terms.h"
#include "events/pmu/topdown.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/events/pmu/tables.h"
#include "pmtop/events/pmu/tracepoint.h"
#include "pmtop/events/pmu/vendor.h"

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

static void add_vendor(struct catalog *catalog)
{
	struct error ignored;
	const struct vendor_tables *tables = tables_get(&ignored);

	for (size_t i = 0; tables && i < tables->event_count; i++)
		if (!i || !text_equal(tables->events[i].name, tables->events[i - 1].name))
			catalog_add(catalog, tables->events[i].name, "vendor",
				    tables->events[i].help);
	vendor_list(catalog, tables);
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

struct probe_result inventory_probe(const struct pmus *pmus, const char *spec)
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
	struct probe_result result = inventory_probe(pmus, entry->name);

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
		has = inventory_probe(&pmus, name).status != STATUS_UNSUPPORTED;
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
