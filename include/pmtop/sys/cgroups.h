/* Finds a cgroup's path from its id, for tasks that have exited. Zero-initialize the struct. */
#ifndef PMTOP_SYS_CGROUPS_H
#define PMTOP_SYS_CGROUPS_H

#include "pmtop/base/util.h"

struct cgroups {
	struct cgroup_name *names;
	/* Set after the cgroup file systems are searched; clear it to allow another search. */
	bool fresh;
};

/*
 * Chooses between cgroup v2 and v1 as procinfo_read() does. Returns NULL if no cgroup with the
 * chosen id is found. The string belongs to `cgroups`.
 */
const char *cgroups_path(struct cgroups *cgroups, uint64_t unified_id, uint64_t cpuacct_id);
void cgroups_free(struct cgroups *cgroups);

/*
 * Turns a cgroup path, given with or without its mount point, into a path within the hierarchy.
 * Returns false if no hierarchy has it.
 */
bool cgroups_resolve(const char *given, char *out, size_t size);

#endif
