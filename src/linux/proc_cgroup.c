/* The functions of linux/proc.h and linux/proc_thread.h that read /proc/PID/cgroup. */
#include <limits.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"

/* The paths point into the text. Each is NULL if there is no such hierarchy. */
struct task_cgroups {
	char text[16 * PATH_MAX]; /* a line for each hierarchy: ID:CONTROLLERS:PATH */
	struct cgroup_paths paths;
	const char *cpu; /* in v1 */
};

static bool read_cgroups(pid_t pid, pid_t tid, struct task_cgroups *found)
{
	char *rest = found->text;

	found->paths = (struct cgroup_paths){ 0 };
	found->cpu = NULL;
	if (proc_file_read(pid, tid, "cgroup", found->text, sizeof(found->text), NULL))
		return false;
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (!line || *line != '/')
			continue;
		if (text_ends(line, " (deleted)"))
			line[strlen(line) - strlen(" (deleted)")] = '\0';
		if (!*controllers)
			found->paths.unified = line;
		else if (text_lists(controllers, "cpuacct"))
			found->paths.cpuacct = line;
		else if (text_lists(controllers, "name=systemd"))
			found->paths.systemd = line;
		if (text_lists(controllers, "cpu"))
			found->cpu = line;
	}
	return true;
}

char *proc_cgroup(pid_t pid, pid_t tid)
{
	struct task_cgroups found;

	return read_cgroups(pid, tid, &found) ? text_clean(xstrdup(cgroup_choose(&found.paths)))
					      : NULL;
}

char *proc_cgroup_v2(pid_t pid)
{
	struct task_cgroups found;

	if (!read_cgroups(pid, 0, &found))
		return NULL;
	return text_clean(
		xstrdup(cgroup_choose(&(struct cgroup_paths){ .unified = found.paths.unified })));
}

char *proc_thread_cpu_cgroup(pid_t pid, pid_t tid)
{
	struct task_cgroups found;

	if (!read_cgroups(pid, tid, &found))
		return NULL;
	return xstrdup(found.cpu ? found.cpu : found.paths.unified ? found.paths.unified : "/");
}
