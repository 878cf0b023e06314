/* Finds a cgroup's path from the ids that BPF gives. Zero-initialize the struct. */
#ifndef PMTOP_LINUX_BPF_CGROUPS_H
#define PMTOP_LINUX_BPF_CGROUPS_H

#include "pmtop/linux/bpf/accounting.h"

struct cgroups {
	struct cgroup_name *names;
	/* Set after the cgroup file systems are searched; clear it to allow another search. */
	bool fresh;
	/* It knows the cgroups that have been removed. */
	struct accounting *accounting;
};

/*
 * Chooses between cgroup v2 and v1 as proc_cgroup() does. `earlier` is the path that the task or
 * its parent was last seen with, or NULL. Returns NULL if the cgroup is not found. The caller frees
 * the result.
 */
char *cgroups_path(struct cgroups *cgroups, const struct accounting_identity *who,
		   const char *earlier);

/*
 * Whether a v2 id alone gives the path that /proc shows. Beside v1, or in a container, it may not.
 */
bool cgroups_id_gives_path(void);

void cgroups_free(struct cgroups *cgroups);

#endif
