/* The PMUs that the kernel lists in sysfs. */
#ifndef PMTOP_PMU_SYSFS_H
#define PMTOP_PMU_SYSFS_H

#include "pmtop/pmu/cpu.h"
#include "pmtop/sys/pseudofile.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

struct pmu {
	char *name;
	uint32_t type;
	bool core;	      /* counts for a kind of CPU core */
	bool machine_wide;    /* counts for a package or a device, never for a task */
	bool trace_only;      /* writes a trace, and counts nothing */
	bool offline;	      /* all the cores of its type are */
	struct cpu_list cpus; /* where it counts; unless offline, empty for everywhere */
};

struct pmus {
	struct pmu *items; /* core PMUs first */
	size_t count, cores;
};

void pmus_read(struct pmus *pmus);
void pmus_free(struct pmus *pmus);

const struct pmu *pmus_find_type(const struct pmus *pmus, uint32_t type);

/* Reads a file below a PMU's folder. `file` may be NULL, and may not leave `folder`. */
bool pmu_read(const char *pmu, const char *folder, const char *file, char *out, size_t size);

/* NULL counts everywhere. */
bool pmu_counts_on(const struct pmu *pmu, int cpu);

#endif
