#include "pmtop/linux/cgroup_usage.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "linux/cgroup_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cgroup_mounts.h"

static const struct cgroup_mount *cpu_mount(enum cgroup_version version)
{
	return cgroup_mount_find(version == CGROUP_V1 ? "cpuacct" : NULL);
}

static bool has_processes(const struct cgroup_mount *mount, const char *path)
{
	char first[8];

	return !cgroup_file_read(mount, path, "cgroup.procs", first, sizeof(first)) && *first;
}

enum cgroup_version cgroup_usage_locate(const char *path, bool *populated)
{
	const struct cgroup_mount *mount = cpu_mount(CGROUP_V1);
	struct cgroup_cpu v1, v2 = { 0 };
	char text[64];
	/* Only the root has release_agent in v1, and only the root lacks cgroup.events in v2. */
	bool in_v1 =
		cgroup_file_read(mount, path, "release_agent", text, sizeof(text)) == -ENOENT &&
		!cgroup_usage_cpu(CGROUP_V1, path, &v1);
	bool in_v2 =
		!cgroup_file_read(cpu_mount(CGROUP_V2), path, "cgroup.events", text, sizeof(text));

	*populated = cgroup_file_value(text, "populated");
	if (*populated || !in_v1)
		return in_v2 ? CGROUP_V2 : CGROUP_NONE;
	/* v1 doesn't say whether the cgroups below have tasks, but their time shows it. */
	*populated = has_processes(mount, path);
	return *populated || !in_v2 || cgroup_usage_cpu(CGROUP_V2, path, &v2) || v1.ns > v2.ns
		       ? CGROUP_V1
		       : CGROUP_V2;
}

int cgroup_usage_cpu(enum cgroup_version version, const char *path, struct cgroup_cpu *cpu)
{
	char text[512], folder[PATH_MAX];
	struct stat status;
	int result = cgroup_file_read(cpu_mount(version), path,
				      version == CGROUP_V1 ? "cpuacct.usage" : "cpu.stat", text,
				      sizeof(text));

	if (result || !cgroup_mount_locate(cpu_mount(version), path, folder) ||
	    stat(folder, &status))
		return result ? result : -ENOENT;
	cpu->ns = version == CGROUP_V1 ? strtoull(text, NULL, 10)
				       : cgroup_file_value(text, "usage_usec") * NS_PER_US;
	cpu->id = status.st_ino;
	/* A folder has two links, and one more for each folder in it. */
	cpu->has_children = status.st_nlink > 2;
	return 0;
}

void cgroup_usage_children(enum cgroup_version version, const char *path, struct names *names)
{
	char folder[PATH_MAX];
	DIR *directory =
		cgroup_mount_locate(cpu_mount(version), path, folder) ? opendir(folder) : NULL;

	*names = (struct names){ 0 };
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (entry->d_type == DT_DIR && !text_equal(entry->d_name, ".") &&
		    !text_equal(entry->d_name, ".."))
			APPEND(names->items, names->count, xstrdup(entry->d_name));
	if (directory)
		closedir(directory);
}

int cgroup_usage_memory(const char *path, struct cgroup_memory *memory)
{
	const struct cgroup_mount *v1 = cgroup_mount_find("memory"),
				  *mount = v1 ? v1 : cgroup_mount_find(NULL);
	char text[4096];

	/* Under v1, the tasks may be in another cgroup of the memory hierarchy. */
	if (v1 && !has_processes(v1, path))
		return -ENOENT;

	int result = cgroup_file_read(mount, path, v1 ? "memory.usage_in_bytes" : "memory.current",
				      text, sizeof(text));

	memory->charged = strtoull(text, NULL, 10);
	if (result || (result = cgroup_file_read(mount, path, "memory.stat", text, sizeof(text))))
		return result;
	memory->resident = cgroup_file_value(text, v1 ? "rss" : "anon") +
			   cgroup_file_value(text, v1 ? "mapped_file" : "file_mapped");
	return 0;
}
