#include "sources/sampler/attachment.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/helper.h"
#include "pmtop/linux/proc.h"
#include "sources/sampler/profile_target.h"

#define ROOT_REFUSED (-1)

static bool scans(const struct attachment *self)
{
	return !self->on_cpus && target_is_open_ended(self->processes->target);
}

static int open_task(struct attachment *self, const struct profile_task *task, enum group_mode mode)
{
	bool raced;
	int result = sampling_events_open_task(self->events, task, mode, &raced);
	struct process *process = processes_get(self->processes, task->pid);

	process->is_given |= mode != GROUP_TREE;
	self->raced |= raced || (result && result != -ESRCH);
	if (result)
		return result;
	/* Now, while it is still there, and while no record of it can be waiting. */
	process->needs_maps = true;
	process_command(self->processes, process);
	process_mappings(self->processes, process, task->tid ? task->tid : task->pid);
	return 0;
}

/* Succeeds if any task could be opened, unless descriptors ran out. */
static int open_given_tasks(struct attachment *self, bool held)
{
	const struct profile_target *target = self->processes->target;
	size_t count, opened = 0;
	AUTO_FREE struct profile_task *tasks =
		target_running_tasks(target, target->descendants && !held, &count);
	int failure = -ESRCH;

	for (size_t i = 0; i < count && failure != -EMFILE; i++) {
		int result =
			open_task(self, &tasks[i],
				  held						? GROUP_TREE
				  : target->descendants				? GROUP_DESCENDANTS
				  : tasks[i].tid || !self->plan->inherit_thread ? GROUP_ALONE
										: GROUP_THREADS);

		failure = result ? result : failure;
		opened += !result;
	}
	return opened && failure != -EMFILE ? 0 : failure;
}

static int open_root(struct attachment *self, struct process *process)
{
	struct profile_task task = { process->pid, 0, process->task ? process->task->start_ns : 0 };
	uint64_t cpu_ns;
	bool late = !process->was_attached && task.start_ns >= self->opened_ns &&
		    !proc_cpu_time(task.pid, 0, &cpu_ns);
	int result = open_task(self, &task, GROUP_DESCENDANTS);

	process->root = result ? ROOT_REFUSED : process->pid;
	process->was_attached = true;
	self->late_ns += late ? cpu_ns : 0;
	if (!result)
		APPEND(self->roots, self->root_count, task);
	return result;
}

/* Succeeds unless every process that matches was refused, or descriptors ran out. */
static int open_matching_processes(struct attachment *self)
{
	struct pids all;
	int failure = 0;

	proc_processes(&all);
	for (size_t i = 0; i < all.count && failure != -EMFILE; i++) {
		struct process *process = processes_get(self->processes, all.items[i]);
		bool wanted = !process->root && process->pid != getpid() &&
			      !helper_is(process->pid) &&
			      process_is_in_target(self->processes, process);
		int result = wanted ? open_root(self, process) : 0;

		failure = result && result != -ESRCH ? result : failure;
	}
	free(all.items);
	return self->root_count && failure != -EMFILE ? 0 : failure;
}

static bool explain(const struct attachment *self, int failure, struct error *error)
{
	bool denied = failure == -EACCES || failure == -EPERM;

	if (failure == -EMFILE || failure == -ENFILE)
		return error_fail(error,
				  "out of file descriptors: each thread takes %zu; raise ulimit "
				  "-Hn, or sample fewer events",
				  self->plan->descriptors * (size_t)sysconf(_SC_NPROCESSORS_ONLN) +
					  2);
	if (denied && self->on_cpus)
		return error_fail(error, "sampling the whole machine needs privilege; %s",
				  advice_gain_privilege("run: sudo pmtop, or sample your own "
							"processes with -u"));
	if (denied)
		return error_fail(error, "cannot sample it: %s", status_reason(STATUS_DENIED));
	if (failure == -ESRCH)
		return error_fail(error, "the task has exited; choose another");
	return error_fail(
		error,
		"the kernel refuses to sample these events (%s); try another rate, or -e cpu-clock",
		strerror(-failure));
}

static void share_cpus(struct attachment *self)
{
	self->tried_cpus = true;
	self->processes->only_given = sampling_events_share_cpus(self->events);
}

bool attachment_open(struct attachment *self, struct error *error)
{
	const struct profile_target *target = self->processes->target;

	self->opened_ns = clock_since_boot();
	self->on_cpus = target->all_cpus || target_is_open_ended(target);
	self->held = target->held;
	self->tried_cpus = self->on_cpus;
	/* A process is left with events of its own until it starts a thread. A thread always is. */
	for (size_t i = 0; i < target->count; i++)
		self->tried_cpus |= target->tasks[i].tid != 0;
	if (target->descendants && !self->tried_cpus)
		share_cpus(self);

	int result = self->on_cpus ? sampling_events_open_cpus(self->events)
				   : open_given_tasks(self, target->held);

	if (self->on_cpus && !target->all_cpus && (result == -EACCES || result == -EPERM)) {
		self->on_cpus = false;
		result = open_matching_processes(self);
	}
	if (self->on_cpus && !result)
		processes_name_all(self->processes);
	/* A sample from before a held command's exec is handled when /proc has its new name. */
	if (target->held)
		process_command(self->processes,
				processes_get(self->processes, target->tasks[0].pid));
	return !result || explain(self, result, error);
}

void attachment_free(struct attachment *self)
{
	free(self->roots);
}

bool attachment_misses_births(const struct attachment *self)
{
	for (size_t g = 0; !self->on_cpus && g < self->plan->group_count; g++)
		if (!group_can_inherit(&self->plan->groups[g]))
			return true;
	return false;
}

void attachment_follow(struct attachment *self, const struct perf_record *record)
{
	const struct profile_target *target = self->processes->target;
	bool born = record->kind == RECORD_FORK || record->kind == RECORD_THREAD;

	if (!born && record->kind != RECORD_EXEC && record->kind != RECORD_EXIT)
		return;
	if (self->held && record->kind == RECORD_EXEC && record->pid == target->tasks[0].pid) {
		self->held = false;
		processes_get(self->processes, record->pid)->is_given = true;
	}

	pid_t pid = born ? record->parent : record->pid;

	if (self->on_cpus || pid <= 0 ||
	    (self->processes->only_given && !processes_get(self->processes, pid)->is_given))
		return;
	if (record->kind == RECORD_THREAD ||
	    (born && (target->descendants || target_is_open_ended(target)))) {
		self->has_copies = true;
		self->is_lacking |= attachment_misses_births(self);
		self->raced |= self->is_lacking;
	}
	/* A setuid exec looks like an exit. */
	self->wants_cpus |= record->kind == RECORD_THREAD || record->kind == RECORD_EXIT;
}

bool attachment_is_duplicate(const struct attachment *self, pid_t pid,
			     const struct open_event *origin)
{
	if (pid <= 0)
		return false;

	struct process *process = processes_get(self->processes, pid);

	/* Only the target has events of its own, though the record of its fork may be lost. */
	process->is_given |= origin->pid > 0;
	if (!scans(self))
		return false;
	if (process->root <= 0) {
		process->root = origin->pid;
		process->was_attached = true;
	}
	return process->root != origin->pid;
}

void attachment_close_exited(struct attachment *self)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->root_count; i++) {
		if (target_task_is_running(&self->roots[i]))
			self->roots[kept++] = self->roots[i];
		else
			sampling_events_close(self->events, self->roots[i].pid);
	}
	self->root_count = kept;
}

/* The threads of the given processes that have no events of their own. The caller frees them. */
static struct profile_task *new_threads(const struct attachment *self, size_t *count)
{
	const struct profile_target *target = self->processes->target;
	struct profile_task *threads = NULL;
	size_t task_count;
	AUTO_FREE struct profile_task *tasks =
		target_running_tasks(target, target->descendants, &task_count);

	*count = 0;
	for (size_t i = 0; i < task_count; i++) {
		struct pids tids = { 0 };

		if (!tasks[i].tid)
			proc_threads(tasks[i].pid, &tids);
		for (size_t t = 0; t < tids.count; t++)
			if (!sampling_events_are_open_on(self->events, tids.items[t]))
				APPEND(threads, *count,
				       (struct profile_task){ .pid = tasks[i].pid,
							      .tid = tids.items[t] });
		free(tids.items);
	}
	return threads;
}

static bool has_inherited_copies(const struct attachment *self)
{
	size_t count;

	if (scans(self) || (self->processes->target->descendants && self->has_copies))
		return true;
	free(new_threads(self, &count));
	return count;
}

/* The records of their forks may have been lost. */
static void find_given_processes(struct attachment *self)
{
	const struct profile_target *target = self->processes->target;
	size_t count;
	AUTO_FREE struct profile_task *tasks =
		target_running_tasks(target, target->descendants, &count);

	for (size_t i = 0; i < count; i++)
		processes_get(self->processes, tasks[i].pid)->is_given = true;
}

bool attachment_update(struct attachment *self, bool records_lost)
{
	enum period_change change = sampling_events_update_periods(self->events);
	bool reopens = change == PERIODS_REFUSED ||
		       (change == PERIODS_SET_ON_TASKS && has_inherited_copies(self));

	if (change == PERIODS_REFUSED)
		sampling_events_close(self->events, EVERY_CPU);
	if (attachment_should_move(self) ||
	    (change == PERIODS_REFUSED && self->processes->only_given)) {
		share_cpus(self);
		reopens |= self->processes->only_given;
	}
	if (self->processes->only_given && records_lost)
		find_given_processes(self);
	if (!reopens)
		return false;
	sampling_events_close(self->events, EVERY_TASK);
	self->root_count = 0;
	self->held = self->has_copies = false;
	return true;
}

static bool is_root(const struct attachment *self, pid_t pid)
{
	for (size_t i = 0; i < self->root_count; i++)
		if (self->roots[i].pid == pid)
			return true;
	return false;
}

/*
 * No task inherits a uprobe. And before Linux 5.13 a process's new threads can't inherit its events
 * without its children.
 */
static void open_new_threads(struct attachment *self)
{
	size_t count;
	AUTO_FREE struct profile_task *threads = new_threads(self, &count);

	self->raced |= count > 0;
	for (size_t i = 0; i < count; i++) {
		if (self->processes->target->descendants) {
			threads[i].pid = threads[i].tid;
			sampling_events_open_uninherited(self->events, threads[i].tid);
			APPEND(self->roots, self->root_count, threads[i]);
		} else {
			open_task(self, &threads[i], GROUP_ALONE);
		}
	}
}

static bool reopen(struct attachment *self)
{
	int result = self->on_cpus ? sampling_events_open_cpus(self->events)
				   : open_given_tasks(self, false);

	/* What a setuid program does has no samples, but is still accounted for. */
	return !result || (!self->on_cpus && result == -EACCES);
}

bool attachment_complete(struct attachment *self, bool all_closed)
{
	bool lacking = self->processes->target->descendants ? self->is_lacking
							    : !self->plan->inherit_thread;

	self->is_lacking = false;
	if (lacking && !all_closed && !self->on_cpus && !scans(self))
		open_new_threads(self);
	if (!scans(self))
		return !all_closed || reopen(self);

	/* Closing a process's events also takes them from its descendants. */
	for (struct process *process = self->processes->by_pid; process; process = process->hh.next)
		if (process->root > 0 && !is_root(self, process->root))
			process->root = 0;
	open_matching_processes(self);
	return true;
}
