/* The PMUs that the kernel lists in sysfs. */
#ifndef PMTOP_EVENTS_PMU_SYSFS_H
#define PMTOP_EVENTS_PMU_SYSFS_H

#include "pmtop/events/pmu/cpu.h"
#include "pmtop/linux/pseudofile.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

struct pmu {
	char *name;
	uint32_t type;
	bool core;	      /* It counts for one type of CPU core. */
	bool machine_wide;    /* It counts for a package or a device, never for a task. */
	bool trace_only;      /* It writes a trace, and counts nothing. */
	bool offline;	      /* All the cores of its type are offline. */
	struct cpu_list cpus; /* Where it counts. Empty means every CPU, unless offline. */
};

struct pmus {
	struct pmu *items; /* core PMUs first */
	size_t count, cores;
};

void pmus_read(struct pmus *pmus);
void pmus_free(struct pmus *pmus);

const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type);

/*
 * Reads PMU_ROOT/pmu/folder/file, or PMU_ROOT/pmu/folder if `file` is NULL. A `file` that could
 * lead out of `folder` is refused.
 */
bool pmu_read(const char *pmu, const char *folder, const char *file, char *out, size_t size);

/* Whether the PMU counts on this CPU. A NULL PMU counts on every CPU. */
bool pmu_counts_on(const struct pmu *pmu, int cpu);

/*
 * Whether a name is that of, or short for, this PMU: uncore_imc and imc match uncore_imc_0,
 * uncore_imc_1 and so on, and cpu matches every core PMU.
 */
bool pmu_is_named(const struct pmu *pmu, const char *name);

#endif
