/* What the kernel says about shortages: CPU quotas that ran out, and pressure. */
#ifndef PMTOP_LINUX_CONTENTION_H
#define PMTOP_LINUX_CONTENTION_H

#include "pmtop/base/pressure.h"

struct cgroup_throttling {
	uint64_t periods; /* in which the quota ran out */
	uint64_t ns;	  /* summed over the CPUs */
};

struct cgroup_quota {
	uint64_t quota_us, period_us; /* both 0 if there is no limit */
};

/* `path` is as from proc_thread_cpu_cgroup(). Returns 0 or -errno. */
int contention_throttling(const char *path, struct cgroup_throttling *throttling);
struct cgroup_quota contention_quota(const char *path);

/* The totals so far of a cgroup v2, or for NULL of the machine. */
struct pressure contention_pressure(const char *path);

#endif
