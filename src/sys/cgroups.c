#include "pmtop/sys/cgroups.h"

#include <dirent.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"

#define NAMES_MAX 65536 /* removed cgroups are remembered until there are this many */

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
static void walk(struct cgroups *cgroups, bool v1, char path[PATH_MAX], size_t root)
{
	size_t length = strlen(path);
	struct stat status;

	if (stat(path, &status) == 0 && !find(cgroups, v1, status.st_ino)) {
		struct cgroup_name *name = xcalloc(1, sizeof(*name) + length - root + 2);

		name->key[0] = v1;
		name->key[1] = status.st_ino;
		text_copy(name->path, length - root + 2, length > root ? path + root : "/");
		HASH_ADD(hh, cgroups->names, key, sizeof(name->key), name);
	}

	DIR *folder = opendir(path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_type != DT_DIR || text_equal(entry->d_name, ".") ||
		    text_equal(entry->d_name, "..") ||
		    length + strlen(entry->d_name) + 2 > PATH_MAX)
			continue;
		text_append(path, PATH_MAX, "/%s", entry->d_name);
		walk(cgroups, v1, path, root);
		path[length] = '\0';
	}
	if (folder)
		closedir(folder);
}

struct mounts {
	FILE *file;
	struct mntent entry;
	char storage[2 * PATH_MAX];
};

static bool next_mount(struct mounts *mounts)
{
	if (!mounts->file)
		mounts->file = setmntent("/proc/self/mounts", "re");
	while (mounts->file &&
	       getmntent_r(mounts->file, &mounts->entry, mounts->storage, sizeof(mounts->storage)))
		if (text_starts(mounts->entry.mnt_type, "cgroup"))
			return true;
	if (mounts->file)
		endmntent(mounts->file);
	return false;
}

static void search(struct cgroups *cgroups)
{
	char path[PATH_MAX];

	if (HASH_COUNT(cgroups->names) > NAMES_MAX)
		cgroups_free(cgroups);
	cgroups->fresh = true;
	for (struct mounts mounts = { 0 }; next_mount(&mounts);) {
		bool v1 = text_equal(mounts.entry.mnt_type, "cgroup");

		text_copy(path, sizeof(path), mounts.entry.mnt_dir);
		if (!v1 || hasmntopt(&mounts.entry, "cpuacct"))
			walk(cgroups, v1, path, strlen(path));
	}
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t unified_id, uint64_t cpuacct_id)
{
	const uint64_t root_id = 1;
	bool v1 = unified_id <= root_id && cpuacct_id > root_id;
	uint64_t id = v1 ? cpuacct_id : unified_id;

	if (!find(cgroups, v1, id) && !cgroups->fresh && id > root_id)
		search(cgroups);
	return id > root_id ? find(cgroups, v1, id) : "/";
}

void cgroups_free(struct cgroups *cgroups)
{
	HASH_FREE(cgroups->names);
}

bool cgroups_resolve(const char *given, char *out, size_t size)
{
	char path[2 * PATH_MAX];
	struct stat status;
	bool found = false;

	snprintf(out, size, "/%s", given + strspn(given, "/"));
	for (struct mounts mounts = { 0 }; next_mount(&mounts);) {
		const char *folder = mounts.entry.mnt_dir;
		const char *rest = text_starts(given, folder) && strchr("/", given[strlen(folder)])
					   ? given + strlen(folder)
					   : given;

		snprintf(path, sizeof(path), "%s/%s", folder, rest);
		if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
			snprintf(out, size, "/%s", rest + strspn(rest, "/"));
			found = true;
		}
	}
	while (out[1] && text_ends(out, "/"))
		out[strlen(out) - 1] = '\0';
	return found;
}
