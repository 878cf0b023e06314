/* What the path of a cgroup says about it. Paths start with a slash. */
#ifndef PMTOP_BASE_CGROUP_NAME_H
#define PMTOP_BASE_CGROUP_NAME_H

#include "pmtop/base/util.h"

#define CGROUP_LABEL_MAX 512

/* Gives the short id of the cgroup's container, or else its systemd unit, or else its path. */
const char *cgroup_label(const char *path, char out[CGROUP_LABEL_MAX]);

/* Whether `path`, which may be NULL, is `top` or a cgroup below it. */
bool cgroup_is_within(const char *path, const char *top);

/* A task's path in each hierarchy that can name its service; NULL where it has none. */
struct cgroup_paths {
	const char *unified, *cpuacct, *systemd;
};

/* Picks the one that says most about the task. The result is one of those strings, or "/". */
const char *cgroup_choose(const struct cgroup_paths *paths);

#endif
