#include "pmtop/events/pmu/sysfs.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/machine_usage.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"

bool pmu_read(const char *pmu, const char *folder, const char *file, char *out, size_t size)
{
	char path[PATH_MAX];

	*out = '\0';
	if (file && (!*file || *file == '.' || strchr(file, '/')))
		return false;
	snprintf(path, sizeof(path), PMU_ROOT "/%s/%s%s%s", pmu, folder, file ? "/" : "",
		 file ? file : "");
	return pseudofile_read(path, out, size) == 0;
}

bool pmu_counts_on(const struct pmu *pmu, int cpu)
{
	return !pmu || cpu_list_has(&pmu->cpus, cpu) || (!pmu->cpus.count && !pmu->offline);
}

/*
 * Core PMUs come first, by type. That puts Intel's performance cores, with the lowest type, first.
 */
static int compare_pmus(const void *left, const void *right)
{
	const struct pmu *a = left, *b = right;

	if (a->core != b->core)
		return b->core - a->core;
	return a->core ? COMPARE(a->type, b->type) : strverscmp(a->name, b->name);
}

/* PMUs that only write traces are recognized by name, because nothing in sysfs marks them. */
static bool is_tracer(const char *name)
{
	static const char *const tracers[] = { "cs_etm", "intel_pt", "intel_bts", "arm_spe",
					       "hisi_ptt" };

	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++)
		if (text_starts(name, tracers[i]))
			return true;
	return false;
}

const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type)
{
	for (size_t i = 0; i < pmus->count; i++)
		if (pmus->items[i].type == type)
			return &pmus->items[i];
	return NULL;
}

void pmus_read(struct pmus *pmus)
{
	struct names names;

	*pmus = (struct pmus){ 0 };
	pseudofile_list(PMU_ROOT, &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		char text[4096];
		uint64_t type;

		if (!pmu_read(name, "type", NULL, text, sizeof(text)) ||
		    !number_parse_unsigned(text, &type))
			continue;

		struct pmu pmu = { .name = xstrdup(name), .type = (uint32_t)type };
		bool has_cpus = pmu_read(name, "cpus", NULL, text, sizeof(text));

		pmu.core = (has_cpus || type == PERF_TYPE_RAW || text_equal(name, "cpu")) &&
			   pmus->cores < CORE_TYPES_MAX;
		pmu.machine_wide = !pmu.core && pmu_read(name, "cpumask", NULL, text, sizeof(text));
		pmu.cpus = cpu_list_parse(text);
		pmu.offline = pmu.core && has_cpus && !pmu.cpus.count;
		pmu.trace_only = is_tracer(name);
		pmus->cores += pmu.core;
		APPEND(pmus->items, pmus->count, pmu);
	}
	names_free(&names);
	sort_array(pmus->items, pmus->count, sizeof(*pmus->items), compare_pmus);
}

void pmus_free(struct pmus *pmus)
{
	for (size_t i = 0; i < pmus->count; i++) {
		free(pmus->items[i].name);
		free(pmus->items[i].cpus.items);
	}
	free(pmus->items);
	*pmus = (struct pmus){ 0 };
}

bool pmu_is_named(const struct pmu *pmu, const char *name)
{
	const char *full = pmu->name;

	if (text_equal(name, "cpu"))
		return pmu->core;
	if (!text_starts(full, name) && text_starts(full, "uncore_"))
		full += strlen("uncore_");
	if (!text_starts(full, name))
		return false;
	full += strlen(name);
	return !*full || (*full == '_' && full[1] && !full[1 + strspn(full + 1, "0123456789")]);
}
