#include "pmtop/linux/bpf/cgroups.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cgroup_mounts.h"

#define ROOT_ID 1
#define FIRST_CGROUP_NAMESPACE 0xeffffffbU /* the kernel gives it this inode */

struct cgroup_name {
	uint64_t key[2]; /* 1 for cgroup v1 or 0 for v2, then the cgroup's id */
	UT_hash_handle hh;
	char path[];
};

static const char *find(const struct cgroups *cgroups, bool v1, uint64_t id)
{
	uint64_t key[2] = { v1, id };
	struct cgroup_name *name;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, cgroups->names, key, sizeof(key), name);
	return name ? name->path : NULL;
}

/* A cgroup's id is its folder's inode number. */
static void walk(struct cgroups *cgroups, const struct cgroup_mount *mount, char path[PATH_MAX])
{
	char folder[PATH_MAX];
	size_t length = strlen(path);
	struct stat status;

	if (!cgroup_mount_locate(mount, path, folder) || stat(folder, &status))
		return;

	struct cgroup_name *name = xcalloc(1, sizeof(*name) + length + 1);
	DIR *directory = opendir(folder);

	name->key[0] = mount->options != NULL;
	name->key[1] = status.st_ino;
	text_copy(name->path, length + 1, path);
	HASH_ADD(hh, cgroups->names, key, sizeof(name->key), name);
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") ||
		    text_equal(entry->d_name, "..") ||
		    length + strlen(entry->d_name) + 2 > PATH_MAX)
			continue;
		text_append(path, PATH_MAX, "%s%s", length > 1 ? "/" : "", entry->d_name);
		walk(cgroups, mount, path);
		path[length] = '\0';
	}
	if (directory)
		closedir(directory);
}

/* Starts over, so that the table holds only the cgroups that exist. */
static void search(struct cgroups *cgroups)
{
	const struct cgroup_mount *mounts[] = { cgroup_mount_find(NULL),
						cgroup_mount_find("cpuacct") };
	char path[PATH_MAX];

	cgroups_free(cgroups);
	cgroups->fresh = true;
	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		if (mounts[i]) {
			text_copy(path, sizeof(path), mounts[i]->top);
			walk(cgroups, mounts[i], path);
		}
	}
}

static char *path_of(struct cgroups *cgroups, bool v1, uint64_t id)
{
	const char *known = id <= ROOT_ID ? "/" : find(cgroups, v1, id);
	struct accounting_removed_cgroup removed;

	if (known)
		return xstrdup(known);
	if (accounting_find_removed_cgroup(cgroups->accounting, v1, id, &removed)) {
		char *parent = path_of(cgroups, v1, removed.parent);
		char *path =
			parent ? xasprintf("%s/%s", parent[1] ? parent : "", removed.name) : NULL;

		free(parent);
		return path;
	}
	if (cgroups->fresh)
		return NULL;
	search(cgroups);
	return path_of(cgroups, v1, id);
}

char *cgroups_path(struct cgroups *cgroups, const struct accounting_identity *who,
		   const char *earlier)
{
	char *unified = path_of(cgroups, false, who->cgroup2),
	     *cpuacct = path_of(cgroups, true, who->cgroup1);
	/* BPF doesn't see systemd's own v1 hierarchy, which matters only where there is no v2. */
	const char *chosen = cgroup_choose(&(struct cgroup_paths){
		unified, cpuacct, cgroup_mount_find(NULL) ? NULL : earlier });
	char *path = (unified && cpuacct) || chosen[1] ? xstrdup(chosen) : NULL;

	free(unified);
	free(cpuacct);
	return path;
}

bool cgroups_id_gives_path(void)
{
	const struct cgroup_mount *unified = cgroup_mount_find(NULL);
	struct stat status;

	return unified && text_equal(unified->top, "/") && !cgroup_mount_find("cpuacct") &&
	       !cgroup_mount_find("name=systemd") && !stat("/proc/self/ns/cgroup", &status) &&
	       status.st_ino == FIRST_CGROUP_NAMESPACE;
}

void cgroups_free(struct cgroups *cgroups)
{
	HASH_FREE(cgroups->names);
}
