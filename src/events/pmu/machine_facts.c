#include "pmtop/events/pmu/machine_facts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/cpu_id.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/encode.h"
#include "pmtop/linux/pseudofile.h"

static double count_cpus(const char *which)
{
	struct cpu_list cpus = cpu_list_read(which);

	free(cpus.items);
	return cpus.count ? (double)cpus.count : NAN;
}

/* Counts the CPUs that are the first in their own list of siblings. */
static double count_units(const char *list)
{
	struct cpu_list cpus = cpu_list_online();
	size_t count = 0;

	for (size_t i = 0; i < cpus.count; i++) {
		char path[96], text[32];

		snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology/%s",
			 cpus.items[i], list);
		count += !pseudofile_read(path, text, sizeof(text)) &&
			 strtol(text, NULL, 10) == cpus.items[i];
	}
	free(cpus.items);
	return count ? (double)count : NAN;
}

static double count_dies(const char *list)
{
	double dies = count_units(list);

	return isnan(dies) ? count_units("core_siblings_list") : dies;
}

static double smt_on(UNUSED const char *file)
{
	return cpu_smt_active();
}

/* On x86, the kernel derives its BogoMIPS from the rate of the TSC. */
static double system_tsc_freq(const char *cpuinfo)
{
	char text[8192];

	pseudofile_read(cpuinfo, text, sizeof(text));

	const char *line = strstr(text, "\nbogomips"), *colon = line ? strchr(line, ':') : NULL;

	return colon ? strtod(colon + 1, NULL) * 1e6 / 2 : NAN;
}

static double read_capability(const char *name)
{
	struct pmus pmus;
	char text[32] = "";

	pmus_read(&pmus);
	if (pmus.cores)
		pmu_read(pmus.items[0].name, "caps", name, text, sizeof(text));
	pmus_free(&pmus);

	unsigned long count = strtoul(text, NULL, 0);

	return count ? (double)count : NAN;
}

static double has_acpi_table(const char *name)
{
	struct names tables;
	bool found = false;

	pseudofile_list("/sys/firmware/acpi/tables", &tables);
	for (size_t i = 0; i < tables.count; i++)
		found |= text_equal(tables.items[i], name);
	names_free(&tables);
	return found;
}

/* On how many PMUs an event would be counted. */
static size_t count_sources(const char *event)
{
	struct encoding encoding;
	struct error ignored;
	struct pmus pmus;

	pmus_read(&pmus);

	bool exists = encode_event(&pmus, event, &encoding, &ignored) &&
		      encoding.open_error.status == STATUS_OK &&
		      (pmus.cores || !encoding.count || encoding.class != CLASS_CORE);
	size_t count = exists ? MAX(encoding.count, 1) : 0;

	encoding_free(&encoding);
	pmus_free(&pmus);
	return count;
}

/* On Arm, the same part at that revision or a later one. */
static bool is_cpu(const char *wanted)
{
	char id[CPU_ID_MAX];
	bool matches;

	cpu_read_id(id);

	uint64_t midr = cpu_id_midr(id), other = strtoull(wanted, NULL, 16);

	if (midr)
		return !((midr ^ other) & ~MIDR_REVISION_BITS) && midr >= other;
	return cpu_id_match(wanted, id, &matches) && matches;
}

bool machine_fact(const char *name, const char *argument, double *value, struct error *error)
{
	static const struct {
		const char *name;
		double (*read)(const char *file); /* NULL for one that is always 0 */
		const char *file;
	} constants[] = {
		{ "#smt_on", smt_on, NULL },
		{ "#core_wide", NULL, NULL }, /* A row is never of whole cores. */
		{ "#num_cpus", count_cpus, "present" },
		{ "#num_cpus_online", count_cpus, "online" },
		{ "#num_cores", count_units, "thread_siblings_list" },
		{ "#num_dies", count_dies, "die_cpus_list" },
		{ "#num_packages", count_units, "core_siblings_list" },
		{ "#system_tsc_freq", system_tsc_freq, "/proc/cpuinfo" },
		{ "#slots", read_capability, "slots" },
		{ "#has_pmem", has_acpi_table, "NFIT" },
	};
	char known[256] = "";

	if (argument) {
		*value = !strcasecmp(name, "strcmp_cpuid_str") ? is_cpu(argument)
			 : !strcasecmp(name, "has_event")      ? count_sources(argument) > 0
							       : (double)count_sources(argument);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (strcasecmp(name, constants[i].name) == 0) {
			*value = constants[i].read ? constants[i].read(constants[i].file) : 0;
			return true;
		}
		text_append_item(known, sizeof(known), constants[i].name);
	}
	return error_usage(error, "no constant is called '%s'; there are %s", name, known);
}
