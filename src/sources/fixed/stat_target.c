#include "pmtop/sources/fixed/stat_target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/cgroup_mounts.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/self.h"

static struct target_part *add_part(struct target_parts *parts, const struct plan *plan, int cpu,
				    const char *cgroup)
{
	APPEND(parts->items, parts->count,
	       (struct target_part){ .attachment = { perf_counters_new(plan), .status = STATUS_OK },
				     .cpu = cpu,
				     .name = task_new(&(struct task){ .cgroup = cgroup }) });
	return &parts->items[parts->count - 1];
}

static bool explain(int result, const char *what, int number, struct error *error)
{
	enum status status = perf_counters_status(result);

	if (status == STATUS_OVER_BUDGET)
		return error_fail(
			error, "out of file descriptors; raise ulimit -Hn, or count fewer events");
	if (status == STATUS_DENIED)
		return error_fail(error, "cannot count %s %d: %s", what, number,
				  status_reason(status));
	return !result || error_fail(error, "cannot count %s %d: %s; see: pmtop doctor", what,
				     number, strerror(-result));
}

/* Returns a descriptor of the cgroup's folder in the hierarchy that perf_event follows, or -1. */
static int open_cgroup(const char *given, struct error *error)
{
	const struct cgroup_mount *v1 = cgroup_mount_find("perf_event");
	char path[PATH_MAX], folder[PATH_MAX];
	int fd = -1;

	if (cgroup_mounts_resolve(given, path, sizeof(path)) &&
	    cgroup_mount_locate(v1 ? v1 : cgroup_mount_find(NULL), path, folder))
		fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		error_fail(error,
			   "perf_event knows no cgroup called %s; list them with: pmtop --by "
			   "cgroup -j -n1",
			   path);
	return fd;
}

static bool open_cpus(struct target_parts *parts, const struct stat_target *target,
		      const struct plan *plan, const char *cgroup, struct error *error)
{
	int fd = cgroup ? open_cgroup(cgroup, error) : -1, result = 0, cpu = 0;
	struct target_part *part = NULL;

	if (cgroup && fd < 0)
		return false;
	for (size_t i = 0; !result && i < target->cpus.count; i++) {
		cpu = target->cpus.items[i];
		if (!part || target->by_cpu)
			part = add_part(parts, plan, target->by_cpu ? cpu : -1, cgroup);
		result = perf_counters_add_cpu(part->attachment.perf, cpu, fd);
	}
	if (fd >= 0)
		close(fd);
	if (perf_counters_status(result) == STATUS_DENIED)
		return error_fail(error, "counting whole CPUs needs CAP_PERFMON; %s",
				  advice_gain_privilege("run: sudo pmtop stat"));
	if (cgroup && result == -ENOENT)
		return error_fail(
			error, "cgroup %s has no perf_event controller; count it with: pmtop -a -G",
			cgroup);
	return explain(result, "CPU", cpu, error);
}

static bool open_tasks(struct attach_result *attachment, const struct stat_target *target,
		       struct error *error)
{
	const struct selection *tasks = &target->tasks;
	enum group_mode mode = target->no_inherit ? GROUP_ALONE : GROUP_DESCENDANTS;

	for (size_t i = 0; i < tasks->tid_count; i++)
		if (!explain(perf_counters_add(attachment->perf, tasks->tids[i], mode), "thread",
			     tasks->tids[i], error))
			return false;
	for (size_t i = 0; !tasks->tid_count && i < tasks->pid_count; i++)
		if (!explain(perf_counters_add_process(attachment, tasks->pids[i], mode), "process",
			     tasks->pids[i], error))
			return false;
	return true;
}

bool target_parts_open(struct target_parts *parts, const struct stat_target *target,
		       const struct plan *plan, struct error *error)
{
	self_raise_descriptor_limit();
	for (size_t i = 0; target->cpus.count && i < target->cgroup_count; i++)
		if (!open_cpus(parts, target, plan, target->cgroups[i], error))
			return false;
	if (target->cpus.count)
		return true;

	struct attach_result *attachment = &add_part(parts, plan, -1, NULL)->attachment;

	if (target->task) {
		perf_counters_free(attachment->perf);
		*attachment = perf_counters_attach(plan, target->task, true, SIZE_MAX);
		return !stat_target_has_exited(target) ||
		       error_fail(error, "the task has exited; choose another");
	}
	if (!stat_target_is_command(target))
		return open_tasks(attachment, target, error);
	return explain(perf_counters_add(attachment->perf, target->child->pid,
					 target->no_inherit ? GROUP_EXEC : GROUP_TREE),
		       "process", target->child->pid, error);
}

void target_parts_free(struct target_parts *parts)
{
	for (size_t i = 0; i < parts->count; i++) {
		perf_counters_free(parts->items[i].attachment.perf);
		task_unref(parts->items[i].name);
	}
	free(parts->items);
	*parts = (struct target_parts){ 0 };
}

bool stat_target_has_exited(const struct stat_target *target)
{
	const struct selection *tasks = &target->tasks;

	if (target->task)
		return !proc_is_running(target->task->pid, target->task->tid,
					target->task->start_ns);
	for (size_t i = 0; i < tasks->tid_count; i++)
		if (proc_is_running(tasks->tids[i], tasks->tids[i], 0))
			return false;
	for (size_t i = 0; !tasks->tid_count && i < tasks->pid_count; i++)
		if (proc_is_running(tasks->pids[i], 0, 0))
			return false;
	return tasks->pid_count;
}
