/* The paths of cgroups by their ids, for tasks that are gone. Start from all zeros. */
#ifndef PMTOP_SYS_CGROUPS_H
#define PMTOP_SYS_CGROUPS_H

#include "pmtop/base/util.h"

struct cgroups {
	struct cgroup_name *names;
	bool fresh; /* clear it to allow one more search of the file systems */
};

/* Chooses between the two hierarchies as procinfo_read() does. NULL if neither id is known. */
const char *cgroups_path(struct cgroups *cgroups, uint64_t unified_id, uint64_t cpuacct_id);
void cgroups_free(struct cgroups *cgroups);

/* Takes a path in a hierarchy, or below its mount point. False if no hierarchy has it. */
bool cgroups_resolve(const char *given, char *out, size_t size);

#endif
