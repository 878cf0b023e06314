/* Reads a cgroup's CPU time and memory from its own files. Failures are negative errno values. */
#ifndef PMTOP_LINUX_CGROUP_USAGE_H
#define PMTOP_LINUX_CGROUP_USAGE_H

#include "pmtop/linux/pseudofile.h"

enum cgroup_version {
	CGROUP_NONE,
	CGROUP_V1,
	CGROUP_V2
};

/*
 * Finds the hierarchy that has a cgroup's CPU time. Another may have an unused cgroup with the same
 * path, so it looks for one with tasks; *populated says whether it found one. It leaves out the
 * machine's root cgroup, whose time is kept only in ticks.
 */
enum cgroup_version cgroup_usage_locate(const char *path, bool *populated);

struct cgroup_cpu {
	uint64_t ns; /* of the cgroup and of all below it, those that have been removed included */
	uint64_t id; /* tells it from an earlier cgroup with the same path */
	bool has_children;
};

int cgroup_usage_cpu(enum cgroup_version version, const char *path, struct cgroup_cpu *cpu);

/* The names of the cgroups directly below it. */
void cgroup_usage_children(enum cgroup_version version, const char *path, struct names *names);

struct cgroup_memory {
	uint64_t resident; /* what its tasks have mapped, with each page counted once */
	uint64_t charged;  /* also its page cache and kernel memory */
};

int cgroup_usage_memory(const char *path, struct cgroup_memory *memory);

#endif
