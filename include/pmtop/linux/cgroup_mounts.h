/* Where the cgroup hierarchies are mounted. */
#ifndef PMTOP_LINUX_CGROUP_MOUNTS_H
#define PMTOP_LINUX_CGROUP_MOUNTS_H

#include <limits.h>

#include "pmtop/base/util.h"

struct cgroup_mount {
	char *folder;
	char *top;     /* the cgroup at that folder. In a container it may not be the root */
	char *options; /* they name a v1 hierarchy's controllers; NULL for v2 */
};

/* The mount of a v1 controller, or for NULL of the v2 hierarchy. Returns NULL if there is none. */
const struct cgroup_mount *cgroup_mount_find(const char *controller);

/* Gives a cgroup's folder. Returns false if `mount` is NULL, or doesn't reach that cgroup. */
bool cgroup_mount_locate(const struct cgroup_mount *mount, const char *path, char folder[PATH_MAX]);

/*
 * Turns a cgroup path, given with or without its mount point, into a path within the hierarchy.
 * Returns false if no hierarchy has it.
 */
bool cgroup_mounts_resolve(const char *given, char *out, size_t size);

#endif
