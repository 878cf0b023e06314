#include "linux/cgroup_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/pseudofile.h"

int cgroup_file_read(const struct cgroup_mount *mount, const char *path, const char *name,
		     char *out, size_t size)
{
	char file[PATH_MAX + NAME_MAX];

	*out = '\0';
	if (!cgroup_mount_locate(mount, path, file))
		return -ENOENT;
	text_append(file, sizeof(file), "/%s", name);
	return pseudofile_read(file, out, size);
}

uint64_t cgroup_file_value(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if ((at == text || at[-1] == '\n') && at[strlen(key)] == ' ')
			return strtoull(at + strlen(key), NULL, 10);
	return 0;
}
