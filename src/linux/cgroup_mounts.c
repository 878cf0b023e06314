#include "pmtop/linux/cgroup_mounts.h"

#include <mntent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/text.h"

static struct cgroup_mount *mounts;
static size_t mount_count;

/* The kernel writes blanks and backslashes in octal, as \040. */
static char *copy_unescaped(const char *field)
{
	char *copy = xstrdup(field), *out = copy;

	while (*field) {
		bool escape = *field == '\\' && strspn(field + 1, "01234567") >= 3;

		*out++ = (char)(escape ? (field[1] & 7) << 6 | (field[2] & 7) << 3 | (field[3] & 7)
				       : *field);
		field += escape ? 4 : 1;
	}
	*out = '\0';
	return copy;
}

/* ID PARENT DEVICE ROOT FOLDER OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static void parse_line(char *line)
{
	enum {
		ROOT = 3,
		FOLDER
	};
	const char *fields[FOLDER + 1], *type = strstr(line, " - cgroup");
	char *rest = text_trim(line);

	for (size_t i = 0; type && i <= FOLDER; i++)
		fields[i] = strsep(&rest, " ");
	if (type && rest)
		APPEND(mounts, mount_count,
		       (struct cgroup_mount){
			       copy_unescaped(fields[FOLDER]), copy_unescaped(fields[ROOT]),
			       text_starts(type, " - cgroup2") ? NULL
							       : xstrdup(strrchr(type, ' ') + 1) });
}

/* getmntent() would not tell which cgroup is at the top of a mount. */
static void read_mounts(void)
{
	FILE *file = fopen("/proc/self/mountinfo", "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		parse_line(line);
	if (file)
		fclose(file);
}

static size_t count_mounts(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_mounts);
	return mount_count;
}

static bool has_controller(const struct cgroup_mount *mount, const char *controller)
{
	if (!controller || !mount->options)
		return !controller && !mount->options;
	return text_lists(mount->options, controller);
}

/* Of several mounts of one hierarchy, the one that reaches most cgroups. */
const struct cgroup_mount *cgroup_mount_find(const char *controller)
{
	const struct cgroup_mount *best = NULL;

	for (size_t i = 0; i < count_mounts(); i++)
		if (has_controller(&mounts[i], controller) &&
		    (!best || strlen(mounts[i].top) < strlen(best->top)))
			best = &mounts[i];
	return best;
}

bool cgroup_mount_locate(const struct cgroup_mount *mount, const char *path, char folder[PATH_MAX])
{
	if (!mount || !cgroup_is_within(path, mount->top))
		return false;

	const char *rest = path + strlen(mount->top);

	rest += strspn(rest, "/");
	/* A cgroup outside this cgroup namespace has a path that starts with "/..". */
	return !text_equal(rest, "..") && !text_starts(rest, "../") &&
	       snprintf(folder, PATH_MAX, "%s%s%s", mount->folder, *rest ? "/" : "", rest) <
		       PATH_MAX;
}

static void join(char *out, size_t size, const char *top, const char *rest)
{
	snprintf(out, size, "%s/%s", text_equal(top, "/") ? "" : top, rest + strspn(rest, "/"));
	while (out[1] && text_ends(out, "/"))
		out[strlen(out) - 1] = '\0';
}

bool cgroup_mounts_resolve(const char *given, char *out, size_t size)
{
	char folder[PATH_MAX];
	struct stat status;

	for (size_t i = 0; i < count_mounts(); i++) {
		const struct cgroup_mount *mount = &mounts[i];

		if (cgroup_is_within(given, mount->folder))
			join(out, size, mount->top, given + strlen(mount->folder));
		else
			join(out, size, "/", given);
		if (cgroup_mount_locate(mount, out, folder) && stat(folder, &status) == 0 &&
		    S_ISDIR(status.st_mode))
			return true;
	}
	join(out, size, "/", given);
	return false;
}
