#include "sources/sampler/cpu_clocks.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/child.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "sources/sampler/profile_target.h"

#define ROUNDING_NS (20 * NS_PER_MS) /* of reaped children's time, which is two counts of ticks */

struct task_clock {
	pid_t id, parent;
	uint64_t start_ns;
	bool in_target;
	struct cpu_time own, children;
};

static void add(struct cpu_time *sum, struct cpu_time more)
{
	sum->all_ns += more.all_ns;
	sum->system_ns += more.system_ns;
}

static struct cpu_time subtract(struct cpu_time a, struct cpu_time b)
{
	return (struct cpu_time){ subtract_capped(a.all_ns, b.all_ns),
				  subtract_capped(a.system_ns, b.system_ns) };
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(((const struct task_clock *)a)->id, ((const struct task_clock *)b)->id);
}

static const struct task_clock *find(const struct cpu_clocks *self, pid_t id)
{
	return self->count ? bsearch(&(struct task_clock){ .id = id }, self->tasks, self->count,
				     sizeof(*self->tasks), compare_ids)
			   : NULL;
}

static const struct task_clock *find_same(const struct cpu_clocks *self,
					  const struct task_clock *task)
{
	const struct task_clock *found = find(self, task->id);

	return found && found->start_ns == task->start_ns ? found : NULL;
}

static void read_task(struct cpu_clocks *self, struct processes *processes,
		      const struct profile_task *task)
{
	struct proc_stat stat;
	uint64_t ns;

	if (proc_stat(task->pid, task->tid, &stat) || proc_cpu_time(task->pid, task->tid, &ns) ||
	    (task->start_ns && task->start_ns != stat.start_ns))
		return;

	bool in_target = !target_filters(processes->target) ||
			 process_is_in_target(processes, processes_get(processes, task->pid));

	APPEND(self->tasks, self->count,
	       (struct task_clock){ task->tid ? task->tid : task->pid,
				    stat.ppid,
				    stat.start_ns,
				    in_target,
				    { ns, stat.system_ns },
				    { stat.child_cpu_ns, stat.child_system_ns } });
}

/* Parents come first, so that a child that is reaped meanwhile is not counted twice. */
static void read_tasks(struct cpu_clocks *self, struct processes *processes)
{
	struct child_usage reaped = child_usage_of_reaped();
	size_t count;

	self->read_at = clock_since_boot();
	if (processes->target->descendants)
		self->reaped = (struct cpu_time){ reaped.cpu_ns,
						  subtract_capped(reaped.cpu_ns, reaped.user_ns) };

	AUTO_FREE struct profile_task *tasks = target_candidates(processes->target, &count);

	for (size_t i = 0; i < count; i++)
		read_task(self, processes, &tasks[i]);
	sort_array(self->tasks, self->count, sizeof(*self->tasks), compare_ids);
}

/* The time, as last read, of the tasks that have gone to a parent whose children count. */
static struct cpu_time ended_time(const struct cpu_clocks *before, const struct cpu_clocks *now,
				  const struct profile_target *target)
{
	struct cpu_time sum = { 0 };

	for (size_t i = 0; i < before->count; i++) {
		const struct task_clock *task = &before->tasks[i],
					*parent = find(before, task->parent);

		if (find_same(now, task) || !(parent ? parent->in_target : target->descendants))
			continue;
		add(&sum, task->own);
		add(&sum, task->children);
	}
	return sum;
}

/* What is owed for longer than one reading never comes, as nobody waited for those tasks. */
static void add_reaped(struct cpu_clocks *self, struct cpu_time reaped, struct cpu_time ended)
{
	struct cpu_time owed = self->owed;

	add(&owed, ended);
	add(&self->used, subtract(reaped, owed));
	owed = subtract(owed, reaped);
	self->owed = (struct cpu_time){ MIN(owed.all_ns, ended.all_ns + ROUNDING_NS),
					MIN(owed.system_ns, ended.system_ns + ROUNDING_NS) };
}

void cpu_clocks_read(struct cpu_clocks *self, struct processes *processes)
{
	const struct task_clock newborn = { 0 };
	struct cpu_clocks before = *self;

	self->tasks = NULL;
	self->count = 0;
	read_tasks(self, processes);

	struct cpu_time reaped = subtract(self->reaped, before.reaped);

	for (size_t i = 0; before.read_at && i < self->count; i++) {
		const struct task_clock *task = &self->tasks[i], *last = find_same(&before, task);

		if (!last && task->start_ns + ROUNDING_NS >= before.read_at)
			last = &newborn;
		if (!last || !task->in_target)
			continue;
		add(&self->used, subtract(task->own, last->own));
		add(&reaped, subtract(task->children, last->children));
	}
	if (before.read_at && target_has_children(processes->target))
		add_reaped(self, reaped, ended_time(&before, self, processes->target));
	free(before.tasks);
}

void cpu_clocks_free(struct cpu_clocks *self)
{
	free(self->tasks);
}
