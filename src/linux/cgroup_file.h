/* The small files in a cgroup's folder. */
#ifndef PMTOP_LINUX_CGROUP_FILE_H
#define PMTOP_LINUX_CGROUP_FILE_H

#include <stdint.h>

#include "pmtop/linux/cgroup_mounts.h"

/* As pseudofile_read(). Gives -ENOENT if `mount` is NULL, or doesn't reach the cgroup. */
int cgroup_file_read(const struct cgroup_mount *mount, const char *path, const char *name,
		     char *out, size_t size);

/* Finds the line "KEY NUMBER". Gives 0 if there is none. */
uint64_t cgroup_file_value(const char *text, const char *key);

#endif
