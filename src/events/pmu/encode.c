#include "pmtop/events/pmu/encode.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/pmu/builtin.h"
#include "events/pmu/terms.h"
#include "events/pmu/topdown.h"
#include "events/pmu/uprobe.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/generic.h"
#include "pmtop/events/pmu/tables.h"
#include "pmtop/events/pmu/tracepoint.h"
#include "pmtop/events/pmu/vendor.h"

#define MODIFIERS "ukhHGIpPSDWe"

/* Cuts modifiers off the end of `name`, and adds them to `out`. */
static void cut_modifiers(char *name, char *out, size_t size)
{
	for (char *colon; (colon = strrchr(name, ':'));) {
		bool is_function = text_starts(name, UPROBE_PREFIX) &&
				   colon == strchr(name + strlen(UPROBE_PREFIX), ':');

		if (is_function || !colon[1] || colon[1 + strspn(colon + 1, MODIFIERS)])
			return;
		text_append(out, size, "%s", colon + 1);
		*colon = '\0';
	}
}

/* P, S, D, W and e are accepted but ignored, as the planner decides how events are scheduled. */
static void apply_modifiers(const char *modifiers, struct perf_event_attr *attr)
{
	unsigned precision = 0;

	if (strpbrk(modifiers, "ukh")) {
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	if (strpbrk(modifiers, "HG")) {
		attr->exclude_host = !strchr(modifiers, 'H');
		attr->exclude_guest = !strchr(modifiers, 'G');
	}
	attr->exclude_idle = strchr(modifiers, 'I') != NULL;
	for (const char *at = modifiers; *at; at++)
		precision += *at == 'p';
	attr->precise_ip = MIN(precision, 3) & 3;
}

bool encode_native(const struct pmus *pmus, struct variant *variant)
{
	static const char *const natives[][2] = {
		{ "cycles", "cpu_cycles" },
		{ "instructions", "inst_retired" },
		{ "cache-references", "l1d_cache" },
		{ "cache-misses", "l1d_cache_refill" },
		{ "branches", "br_retired" },
		{ "branches", "pc_write_retired" },
		{ "branch-misses", "br_mis_pred" },
		{ "bus-cycles", "bus_cycles" },
		{ "stalled-cycles-frontend", "stall_frontend" },
		{ "stalled-cycles-backend", "stall_backend" },
		{ "L1-dcache-loads", "l1d_cache" },
		{ "L1-dcache-load-misses", "l1d_cache_refill" },
		{ "L1-icache-loads", "l1i_cache" },
		{ "L1-icache-load-misses", "l1i_cache_refill" },
		{ "dTLB-loads", "l1d_tlb" },
		{ "dTLB-load-misses", "l1d_tlb_refill" },
		{ "iTLB-loads", "l1i_tlb" },
		{ "iTLB-load-misses", "l1i_tlb_refill" },
	};
	struct perf_event_attr *attr = &variant->attr.fields;
	struct encoding own = { 0 };
	struct error ignored;
	char alias[64];

	for (size_t i = 0; variant->pmu && !own.count && i < ARRAY_SIZE(natives); i++)
		if (builtin_is(attr, natives[i][0]) &&
		    terms_find_alias(variant->pmu, natives[i][1], alias, sizeof(alias)))
			terms_encode(pmus, variant->pmu, alias, &own, &ignored);

	bool found = own.count;

	if (found) {
		attr->type = own.variants[0].attr.fields.type;
		attr->config = own.variants[0].attr.fields.config;
	}
	encoding_free(&own);
	return found;
}

/* Adds a variant on each of the first `cores` core PMUs for a core event, or one for any other. */
static void add_variants(const struct pmus *pmus, size_t cores, const union perf_attr *attr,
			 struct encoding *encoding)
{
	bool core =
		builtin_is_generic_hardware(&attr->fields) || attr->fields.type == PERF_TYPE_RAW;
	struct variant variant = { .attr = *attr };

	if (!core || !cores) {
		if (attr->fields.type >= PERF_TYPE_MAX)
			variant.pmu = pmus_find_type(pmus, attr->fields.type);
		APPEND(encoding->variants, encoding->count, variant);
	}
	for (size_t i = 0; core && i < cores; i++) {
		variant = (struct variant){ .attr = *attr, .pmu = &pmus->items[i] };
		if (pmus->cores > 1)
			encode_bind(pmus, variant.pmu, &variant.attr.fields);
		APPEND(encoding->variants, encoding->count, variant);
	}
}

static bool set_open_error(struct encoding *encoding, enum status status, const char *reason)
{
	encoding->open_error.status = status;
	text_copy(encoding->open_error.reason, sizeof(encoding->open_error.reason), reason);
	return true;
}

/* On Arm, only the events that the architecture defines mean the same on all core types. */
static bool is_common_to_cores(const struct pmus *pmus, uint64_t config)
{
	return !pmus_find_type(pmus, PERF_TYPE_RAW) && config < 0x40;
}

/* A term that the PMU lacks, as in a VM, makes the event unsupported rather than misspelt. */
static void encode_table_event(const struct pmus *pmus, const struct vendor_event *event,
			       struct encoding *encoding)
{
	char no_name[] = "", reason[REASON_MAX];
	struct pmu absent = { .name = no_name, .type = PERF_TYPE_RAW, .core = true };
	struct error error = { 0 };

	for (const struct pmu *pmu = pmus->items; pmu < pmus->items + pmus->count; pmu++) {
		bool other_core =
			encoding->count && text_equal(event->pmu, "cpu") &&
			!is_common_to_cores(pmus, encoding->variants[0].attr.fields.config);

		if (pmu_is_named(pmu, event->pmu) && !other_core)
			terms_encode(pmus, pmu, event->terms, encoding, &error);
	}
	if (!pmus->cores && !encoding->count && vendor_pmu_is_core(event->pmu) &&
	    terms_encode(pmus, &absent, event->terms, encoding, &error))
		encoding->variants[0].pmu = NULL;
	if (error.kind)
		snprintf(reason, sizeof(reason), "%.*s, which this event needs",
			 (int)strcspn(error.text, ";"), error.text);
	else
		snprintf(reason, sizeof(reason),
			 "it is counted by the PMU %s, which this machine lacks", event->pmu);
	set_open_error(encoding, encoding->count ? STATUS_OK : STATUS_UNSUPPORTED,
		       encoding->count ? "" : reason);
}

/* Sets *found if the vendor's tables have the name, also if that is written as EVENT:UMASK. */
static bool encode_from_tables(const struct pmus *pmus, const char *name, struct encoding *encoding,
			       bool *found, struct error *error)
{
	AUTO_FREE char *dotted = xstrdup(name);
	char *colon = strchr(dotted, ':');
	const struct vendor_event *events;
	size_t count;

	if (colon)
		*colon = '.';

	bool valid = tables_find_event(dotted, &events, &count, error);

	for (size_t i = 0; i < count; i++)
		if (!i || !text_equal(events[i].pmu, events[i - 1].pmu))
			encode_table_event(pmus, &events[i], encoding);
	*found = count;
	return valid;
}

static const struct pmu *find_pmu(const struct pmus *pmus, const char *name)
{
	for (size_t i = 0; i < pmus->count; i++)
		if (text_equal(pmus->items[i].name, name))
			return &pmus->items[i];
	return NULL;
}

static bool encode_uprobe(const struct pmus *pmus, const char *name, struct encoding *encoding,
			  struct error *error)
{
	struct variant variant = { .attr = PERF_ATTR_ZERO, .pmu = find_pmu(pmus, "uprobe") };

	if (!uprobe_encode(name, &variant.attr, error))
		return false;
	if (!variant.pmu)
		return set_open_error(
			encoding, STATUS_UNSUPPORTED,
			"this kernel has no uprobe PMU; boot one with CONFIG_UPROBE_EVENTS");
	variant.attr.fields.type = variant.pmu->type;
	APPEND(encoding->variants, encoding->count, variant);
	return true;
}

static bool encode_name(const struct pmus *pmus, const char *name, struct encoding *encoding,
			struct error *error)
{
	union perf_attr attr = PERF_ATTR_ZERO;
	uint64_t id, config;
	char alias[256];

	if (encode_builtin(name, &attr.fields)) {
		add_variants(pmus, pmus->cores, &attr, encoding);
		return true;
	}
	if (text_starts(name, UPROBE_PREFIX))
		return encode_uprobe(pmus, name, encoding, error);
	if (text_starts(name, BREAKPOINT_PREFIX)) {
		if (!encode_breakpoint(name, &attr.fields, error))
			return false;
		add_variants(pmus, 0, &attr, encoding);
		encoding->variants[0].pmu = pmus_find_type(pmus, PERF_TYPE_BREAKPOINT);
		return encoding->variants[0].pmu ||
		       set_open_error(encoding, STATUS_UNSUPPORTED,
				      "this kernel has no hardware breakpoints");
	}
	encoding->account = strchr(name, ':') ? ACCOUNT_NONE : generic_account(name);
	if (encoding->account)
		return true;
	if (generic_find(name))
		return error_usage(error,
				   "'%s' has an unknown modifier; there are u, k, h, H, G, I and p",
				   name);

	int tracepoint_error = tracepoint_find(name, &id);

	if (!tracepoint_error) {
		attr.fields.type = PERF_TYPE_TRACEPOINT;
		attr.fields.config = id;
		add_variants(pmus, 0, &attr, encoding);
		/*
		 * System call tracepoints fire with the user's registers, so they count in user
		 * mode too.
		 */
		encoding->kernel_only = !text_starts(name, "syscalls:");
		return true;
	}
	for (size_t i = 0; i < pmus->count && !(i == pmus->cores && encoding->count); i++)
		if (terms_find_alias(&pmus->items[i], name, alias, sizeof(alias)) &&
		    !terms_encode(pmus, &pmus->items[i], alias, encoding, error))
			return false;
	if (!encoding->count && topdown_encode(name, &config)) {
		attr.fields.type = PERF_TYPE_RAW;
		attr.fields.config = config;
		add_variants(pmus, MIN(pmus->cores, 1), &attr, encoding);
	}

	bool found = encoding->count;

	if (!found && !encode_from_tables(pmus, name, encoding, &found, error))
		return false;
	/* libpfm4 describes the first core type. */
	if (!found && (found = vendor_encode(name, &attr)))
		add_variants(pmus,
			     is_common_to_cores(pmus, attr.fields.config) ? pmus->cores
									  : MIN(pmus->cores, 1),
			     &attr, encoding);
	if (found)
		return true;
	if (tracepoint_error != -ENOENT)
		return set_open_error(
			encoding, tracepoint_error == -EACCES ? STATUS_DENIED : STATUS_UNSUPPORTED,
			tracepoint_reason(tracepoint_error));
	encoding->unknown_name = xstrdup(name);
	return error_usage(error, "no event is called '%s'; search with: pmtop list events TEXT",
			   name);
}

/*
 * Reports a PMU that this machine lacks. If other machines have it, the event is unsupported rather
 * than misspelt, and the result is true.
 */
static bool report_missing_pmu(const struct pmus *pmus, const char *name, struct encoding *encoding,
			       struct error *error)
{
	static const char *const prefixes[] = { "armv",	   "arm_", "uncore_", "amd_",  "intel_",
						"cstate_", "ibs_", "power_",  "hisi_", "apple_" };
	char text[REASON_MAX] = "";
	bool known = text_lists("cpu,cpu_core,cpu_atom,cpu_lowpower,msr,power,cs_etm", name);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		known |= text_starts(name, prefixes[i]);
	for (size_t i = 0; i < pmus->count; i++)
		text_append_item(text, sizeof(text), pmus->items[i].name);
	error_usage(error, "this machine has no PMU called '%s'; it has: %s", name,
		    *text ? text : "none");
	return known && set_open_error(encoding, STATUS_UNSUPPORTED, error->text);
}

static bool has_only_general_terms(const char *terms)
{
	char name[32];

	for (const char *at = terms; *at; at += *at == ',') {
		text_copy(name, MIN(sizeof(name), strcspn(at, "=,") + 1), at);
		if (!terms_is_for_perf(name))
			return false;
		at += strcspn(at, ",");
	}
	return true;
}

/* For EVENT/TERMS/, where no PMU has that name. */
static bool encode_with_terms(const struct pmus *pmus, const char *name, const char *terms,
			      struct encoding *encoding, struct error *error)
{
	if (!encode_name(pmus, name, encoding, error))
		return false;
	return has_only_general_terms(terms) || error_usage(error,
							    "%s takes only terms such as name= and "
							    "period=; for others, write PMU/%s,%s/",
							    name, name, terms);
}

static bool encode_terms(const struct pmus *pmus, char *spec, char *modifiers, size_t size,
			 struct encoding *encoding, struct error *error)
{
	const char *name = strsep(&spec, "/"), *terms = strsep(&spec, "/");
	const struct pmu *exact = find_pmu(pmus, name);
	bool matched = false;

	if (!spec)
		return error_usage(error, "%s/%s lacks its closing slash; write %s/%s/", name,
				   terms, name, terms);
	spec += *spec == ':';
	if (spec[strspn(spec, MODIFIERS)])
		return error_usage(error, "'%s' is no modifier; there are u, k, h, H, G, I and p",
				   spec);
	text_append(modifiers, size, "%s", spec);
	for (const struct pmu *pmu = pmus->items; pmu < pmus->items + pmus->count; pmu++) {
		if (exact ? pmu != exact : !pmu_is_named(pmu, name))
			continue;
		matched = true;
		if (!terms_encode(pmus, pmu, terms, encoding, error))
			return false;
	}
	if (matched)
		return true;
	/* Such a name is an event's, so this is EVENT/TERMS/, and not a PMU that is missing. */
	if (generic_find(name) || strpbrk(name, ":.-") ||
	    (*name == 'r' && isxdigit((unsigned char)name[1])))
		return encode_with_terms(pmus, name, terms, encoding, error);
	return report_missing_pmu(pmus, name, encoding, error);
}

static void classify(struct encoding *encoding)
{
	const struct perf_event_attr *attr = &encoding->variants[0].attr.fields;
	const struct pmu *pmu = encoding->variants[0].pmu;

	if (pmu && pmu->machine_wide)
		encoding->class = CLASS_MACHINE;
	else if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
		encoding->class = CLASS_SOFTWARE;
	else
		encoding->class = !pmu || pmu->core ? CLASS_CORE : CLASS_OTHER;
	if (pmu && pmu->trace_only)
		set_open_error(
			encoding, STATUS_UNSUPPORTED,
			"its PMU only writes a trace, and can't count per task; use perf record");
	if (attr->type == PERF_TYPE_SOFTWARE)
		encoding->kernel_only = attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
					attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
					attr->config == GENERIC_CGROUP_SWITCHES;
}

static bool apply_filter(const char *name, const char *filter, struct encoding *encoding,
			 struct error *error)
{
	struct variant *variant = encoding->variants;

	/* Without tracefs it is not known what the event is, and it won't be opened. */
	if (!encoding->count && !encoding->account)
		return true;
	if (!encoding->count || variant->attr.fields.type != PERF_TYPE_TRACEPOINT)
		return error_usage(
			error, "only a tracepoint takes a filter; give %s an -e of its own", name);
	if (!*filter || strlen(filter) >= PERF_FILTER_MAX)
		return error_usage(
			error,
			"the filter of %s is empty, or over %d bytes long; write one such as fd==1",
			name, PERF_FILTER_MAX - 1);
	text_copy(variant->attr.filter, sizeof(variant->attr.filter), filter);
	return true;
}

bool encode_event(const struct pmus *pmus, const char *spec, struct encoding *encoding,
		  struct error *error)
{
	const char *filter = strstr(spec, EVENT_FILTER_JOINT);
	AUTO_FREE char *name = xstrndup(spec, filter ? (size_t)(filter - spec) : strlen(spec));
	char modifiers[64] = "";

	*encoding = (struct encoding){ .open_error.status = STATUS_OK };
	cut_modifiers(name, modifiers, sizeof(modifiers));

	bool encoded =
		strchr(name, '/') && !text_starts(name, BREAKPOINT_PREFIX) &&
				!text_starts(name, UPROBE_PREFIX)
			? encode_terms(pmus, name, modifiers, sizeof(modifiers), encoding, error)
			: encode_name(pmus, name, encoding, error);

	if (encoding->account && *modifiers)
		encoded = error_usage(
			error, "%s is not counted by perf_event, and takes no modifier; drop :%s",
			name, modifiers);
	if (encoded && filter)
		encoded = apply_filter(name, filter + strlen(EVENT_FILTER_JOINT), encoding, error);
	if (encoding->count)
		classify(encoding);

	for (size_t i = 0; i < encoding->count; i++) {
		struct perf_event_attr *attr = &encoding->variants[i].attr.fields;

		/* Precise sampling writes to a buffer that a guest can't reach. */
		attr->exclude_guest = encoding->class == CLASS_CORE && strchr(modifiers, 'p');
		apply_modifiers(modifiers, attr);
		encoding->variants[i].under_slots = topdown_is_perf_metric(&encoding->variants[i]);
		encoding->scoped |=
			strpbrk(modifiers, "ukh") || attr->exclude_user || attr->exclude_kernel;
	}
	encoding->guests_chosen = strpbrk(modifiers, "HG");
	return encoded;
}

void encoding_free(struct encoding *encoding)
{
	free(encoding->variants);
	free(encoding->unknown_name);
	*encoding = (struct encoding){ 0 };
}
