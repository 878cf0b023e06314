/* The PMUs that the kernel lists in sysfs. */
#ifndef PMTOP_PMU_SYSFS_H
#define PMTOP_PMU_SYSFS_H

#include "pmtop/sys/file.h"

#define PMU_ROOT "/sys/bus/event_source/devices"

struct cpu_list {
	int *items;
	size_t count;
};

struct pmu {
	char *name;
	uint32_t type;
	bool core;	      /* counts for a kind of CPU core */
	bool machine_wide;    /* counts for a package or a device, never for a task */
	bool trace_only;      /* writes a trace, and counts nothing */
	struct cpu_list cpus; /* where it counts; empty for everywhere */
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

/* Parses the form 0-3,8. The caller frees the items. */
struct cpu_list cpu_list_parse(const char *text);

struct cpu_list cpu_list_online(void);

/* One more than the highest number that a CPU can ever have. */
size_t cpu_possible_count(void);

/* NULL counts everywhere. */
bool pmu_counts_on(const struct pmu *pmu, int cpu);

#endif
