#include "pmtop/linux/bpf/cgroups.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cgroup_mounts.h"
#include "pmtop/linux/cgroup_usage.h"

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
static void walk(struct cgroups *cgroups, const struct cgroup_mount *mount, const char *path)
{
	char folder[PATH_MAX];
	size_t length = strlen(path);
	struct stat status;

	if (!cgroup_mount_locate(mount, path, folder) || stat(folder, &status))
		return;

	struct cgroup_name *name = xcalloc(1, sizeof(*name) + length + 1);
	struct names children;

	name->key[0] = mount->options != NULL;
	name->key[1] = status.st_ino;
	text_copy(name->path, length + 1, path);
	HASH_ADD(hh, cgroups->names, key, sizeof(name->key), name);
	cgroup_usage_children(mount->options ? CGROUP_V1 : CGROUP_V2, path, &children);
	for (size_t i = 0; i < children.count; i++) {
		AUTO_FREE char *child =
			xasprintf("%s/%s", length > 1 ? path : "", children.items[i]);

		walk(cgroups, mount, child);
	}
	names_free(&children);
}

/* Starts over, so that the table holds only the cgroups that exist. */
static void search(struct cgroups *cgroups)
{
	const struct cgroup_mount *mounts[] = { cgroup_mount_find(NULL),
						cgroup_mount_find("cpuacct") };

	cgroups_free(cgroups);
	cgroups->fresh = true;
	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
		if (mounts[i])
			walk(cgroups, mounts[i], mounts[i]->top);
}

static char *path_of(struct cgroups *cgroups, bool v1, uint64_t id)
{
	const char *known = id <= ROOT_ID ? "/" : find(cgroups, v1, id);
	struct accounting_removed_cgroup removed;

	if (known)
		return xstrdup(known);
	if (accounting_find_removed_cgroup(cgroups->accounting, v1, id, &removed)) {
		AUTO_FREE char *parent = path_of(cgroups, v1, removed.parent);

		return parent ? xasprintf("%s/%s", parent[1] ? parent : "", removed.name) : NULL;
	}
	if (cgroups->fresh)
		return NULL;
	search(cgroups);
	return path_of(cgroups, v1, id);
}

char *cgroups_path(struct cgroups *cgroups, const struct accounting_identity *who,
		   const char *earlier)
{
	AUTO_FREE char *unified = path_of(cgroups, false, who->cgroup2),
		       *cpuacct = path_of(cgroups, true, who->cgroup1);
	/* BPF doesn't see systemd's own v1 hierarchy, which matters only where there is no v2. */
	const char *chosen = cgroup_choose(&(struct cgroup_paths){
		unified, cpuacct, cgroup_mount_find(NULL) ? NULL : earlier });

	return (unified && cpuacct) || chosen[1] ? xstrdup(chosen) : NULL;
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
