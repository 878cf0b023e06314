#include "sources/sampler/profile_target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/cgroup_usage.h"
#include "pmtop/linux/cmdlines.h"
#include "pmtop/linux/helper.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/pseudofile.h"

bool target_filters(const struct profile_target *target)
{
	return target->aggregate || !selection_is_all(&target->selection);
}

bool target_matches(const struct profile_target *target, const struct task *task)
{
	const struct task *aggregate = target->aggregate;

	return selection_matches(&target->selection, task) &&
	       (!aggregate ||
		(target->by == BY_USER	   ? aggregate->uid == task->uid
		 : target->by == BY_CGROUP ? text_equal(aggregate->cgroup, task->cgroup)
					   : text_equal(aggregate->command, task->command)));
}

/* The effective user, as in the table of tasks. */
static bool read_user(pid_t pid, uid_t *uid)
{
	char path[32], status[1024], *at;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	if (pseudofile_read(path, status, sizeof(status)) || !(at = strstr(status, "\nUid:\t")))
		return false;
	*uid = (uid_t)strtoul(strchrnul(at + strlen("\nUid:\t"), '\t'), NULL, 10);
	return true;
}

struct task *target_read_task(const struct profile_target *target, pid_t pid)
{
	const struct selection *selection = &target->selection;
	bool by_cgroup = selection->cgroup || (target->aggregate && target->by == BY_CGROUP);
	struct task fields = { .pid = pid };
	struct cmdline cmdline = { .pid = pid };
	struct proc_stat stat;

	/* Under cgroup v1, a process that is exiting is shown in the root cgroup. */
	AUTO_FREE char *cgroup = by_cgroup ? proc_cgroup(pid, 0) : NULL;

	if (proc_stat(pid, 0, &stat) || proc_stat_has_exited(&stat, false) ||
	    !read_user(pid, &fields.uid))
		return NULL;
	if (*selection->text && (selection->cmdline || strlen(stat.name) == TASK_NAME_MAX))
		cmdlines_read(&cmdline, 1);

	AUTO_FREE char *text = cmdline.text;

	fields.cmdline = text ? text_clean(text) : NULL;
	fields.command = stat.name;
	fields.cgroup = cgroup;
	fields.start_ns = stat.start_ns;
	return task_new(&fields);
}

bool target_task_is_running(const struct profile_task *task)
{
	return proc_is_running(task->pid, task->tid, task->start_ns);
}

bool target_is_alive(const struct profile_target *target)
{
	for (size_t i = 0; i < target->count; i++)
		if (target_task_is_running(&target->tasks[i]))
			return true;
	return target_is_open_ended(target);
}

/* Appends the descendants of the processes in the list, each once. */
static void add_descendants(struct pids *family)
{
	struct proc_stat stat;
	struct pids all;

	proc_processes(&all);

	AUTO_FREE pid_t *parents = xcalloc(all.count, sizeof(*parents));
	const struct selection given = { .pids = family->items, .pid_count = family->count };

	for (size_t i = 0; i < all.count; i++)
		parents[i] =
			selection_names(&given, all.items[i]) || proc_stat(all.items[i], 0, &stat)
				? 0
				: stat.ppid;
	for (size_t done = 0; done < family->count; done++) {
		for (size_t i = 0; i < all.count; i++) {
			if (parents[i] == family->items[done]) {
				parents[i] = 0;
				APPEND(family->items, family->count, all.items[i]);
			}
		}
	}
	free(all.items);
}

/* The launched tree is all of pmtop's descendants, as pmtop adopts its orphans. */
struct profile_task *target_running_tasks(const struct profile_target *target, bool below,
					  size_t *count)
{
	struct profile_task *tasks = NULL;
	struct pids tree = { 0 };

	*count = 0;
	for (size_t i = 0; i < target->count; i++)
		if (target_task_is_running(&target->tasks[i]))
			APPEND(tasks, *count, target->tasks[i]);
	APPEND(tree.items, tree.count, getpid());
	if (below)
		add_descendants(&tree);
	for (size_t i = 1; i < tree.count; i++)
		if (tree.items[i] != target->tasks[0].pid && !helper_is(tree.items[i]))
			APPEND(tasks, *count, (struct profile_task){ .pid = tree.items[i] });
	free(tree.items);
	return tasks;
}

struct profile_task *target_candidates(const struct profile_target *target, size_t *count)
{
	struct profile_task *tasks = NULL;
	struct pids pids = { 0 };

	*count = 0;
	if (target_is_open_ended(target)) {
		proc_processes(&pids);
	} else if (target->descendants) {
		APPEND(pids.items, pids.count, getpid());
		add_descendants(&pids);
	}
	for (size_t i = 0; i < pids.count; i++)
		if (pids.items[i] != getpid() && !helper_is(pids.items[i]))
			APPEND(tasks, *count, (struct profile_task){ .pid = pids.items[i] });
	for (size_t i = 0; !target->descendants && i < target->count; i++)
		APPEND(tasks, *count, target->tasks[i]);
	free(pids.items);
	return tasks;
}

bool target_has_children(const struct profile_target *target)
{
	return (target->descendants || target_is_open_ended(target)) && !*target->selection.text &&
	       !(target->aggregate && target->by == BY_COMMAND) &&
	       !(target->descendants && target_filters(target));
}

uint64_t target_children_ns(const struct profile_target *target)
{
	struct pids family = { 0 };
	struct proc_stat stat;
	uint64_t sum = 0, own;

	for (size_t i = 0; !target->descendants && i < target->count; i++)
		if (!target->tasks[i].tid)
			APPEND(family.items, family.count, target->tasks[i].pid);

	size_t given = family.count;

	if (given)
		add_descendants(&family);
	for (size_t i = 0; i < family.count; i++) {
		if (family.items[i] == getpid())
			continue;
		sum += proc_stat(family.items[i], 0, &stat) ? 0 : stat.child_cpu_ns;
		sum += i < given || proc_cpu_time(family.items[i], 0, &own) ? 0 : own;
	}
	free(family.items);
	return sum;
}

uint64_t target_cgroup_ns(const struct profile_target *target)
{
	struct selection rest = target->selection;
	const char *path = !target->aggregate	     ? rest.cgroup
			   : target->by == BY_CGROUP ? target->aggregate->cgroup
						     : NULL;
	struct cgroup_cpu cpu;
	bool populated;

	rest.cgroup = NULL;
	if (!path || !target_is_open_ended(target) || !selection_is_all(&rest) ||
	    cgroup_usage_cpu(cgroup_usage_locate(path, &populated), path, &cpu))
		return 0;
	/* A cgroup's row leaves out the cgroups below it. */
	return target->aggregate && cpu.has_children ? 0 : cpu.ns;
}
