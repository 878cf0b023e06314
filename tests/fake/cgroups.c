/* The scripted kernel's cgroups: /svc, and the numbered ones below it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cgroup_mounts.h"
#include "pmtop/linux/cgroup_usage.h"
#include "script.h"

#define CHILDREN 3

bool cgroup_mounts_resolve(const char *given, char *out, size_t size)
{
	text_copy(out, size, given);
	return text_starts(given, "/svc");
}

enum cgroup_version cgroup_usage_locate(const char *path, bool *populated)
{
	*populated = text_starts(path, "/svc");
	return *populated ? CGROUP_V2 : CGROUP_NONE;
}

/* A task's time between one move and the next belongs to the cgroup that it moved to. */
static uint64_t time_in(const struct script_task *task, int cgroup)
{
	double until = script_now();
	uint64_t ns = 0;

	for (size_t i = script()->fact_count; i--;) {
		const struct script_fact *fact = &script()->facts[i];

		if (!text_equal(fact->word, "move") || fact->numbers[0] != task->process ||
		    fact->numbers[1] > until)
			continue;
		if (!cgroup || fact->numbers[2] == cgroup)
			ns += script_cpu_ns(task, until) - script_cpu_ns(task, fact->numbers[1]);
		until = fact->numbers[1];
	}
	return ns;
}

int cgroup_usage_cpu(UNUSED enum cgroup_version version, const char *path, struct cgroup_cpu *cpu)
{
	int cgroup = (int)strtol(path + strcspn(path, "0123456789"), NULL, 10);

	*cpu = (struct cgroup_cpu){ .has_children = !cgroup };
	for (size_t i = 0; i < script()->task_count; i++)
		cpu->ns += time_in(&script()->tasks[i], cgroup);
	return script_call();
}

void cgroup_usage_children(UNUSED enum cgroup_version version, const char *path,
			   struct names *names)
{
	*names = (struct names){ 0 };
	for (int i = 1; text_equal(path, "/svc") && i <= CHILDREN; i++)
		APPEND(names->items, names->count, xasprintf("%d", i));
}

int cgroup_usage_memory(UNUSED const char *path, UNUSED struct cgroup_memory *memory)
{
	return -ENOENT;
}

/* Only -a uses these two. */
const struct cgroup_mount *cgroup_mount_find(UNUSED const char *controller)
{
	return NULL;
}

bool cgroup_mount_locate(UNUSED const struct cgroup_mount *mount, UNUSED const char *path,
			 char folder[PATH_MAX])
{
	*folder = '\0';
	return false;
}
