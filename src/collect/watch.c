#include "pmtop/collect/watch.h"

#include <errno.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct watch *watch_new(const struct task *fields, const struct proc_stat *stat)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));

	watch->pid = fields->pid;
	watch->tid = fields->tid;
	watch->task = task_new(fields);
	watch_set_details(watch, stat);
	return watch;
}

void watch_free(struct watch *watch)
{
	for (size_t i = 0; i < watch->thread_count; i++)
		watch_free(watch->threads[i]);
	row_unref(watch->idle);
	task_unref(watch->task);
	free(watch->threads);
	free(watch);
}

void watch_drop_idle(struct watch *watch)
{
	row_unref(watch->idle);
	watch->idle = NULL;
}

void watch_set_task(struct watch *watch, const struct task *fields)
{
	struct task *old = watch->task;

	if (old->ppid == fields->ppid && old->uid == fields->uid &&
	    text_equal(old->command, fields->command) &&
	    text_equal(old->cmdline, fields->cmdline) && text_equal(old->cgroup, fields->cgroup))
		return;
	watch->task = task_new(fields);
	watch_drop_idle(watch);
	for (size_t i = 0; i < watch->thread_count; i++) {
		const struct task *thread = watch->threads[i]->task;

		struct task shared = task_fields(watch->task);

		shared.tid = thread->tid;
		shared.start_ns = thread->start_ns;
		shared.command = thread->command;
		watch_set_task(watch->threads[i], &shared);
	}
	task_unref(old);
}

void watch_set_details(struct watch *watch, const struct proc_stat *stat)
{
	if (watch->stale || watch->details.state != stat->state ||
	    watch->details.rss_bytes != stat->rss_bytes)
		watch_drop_idle(watch);
	watch->stale = false;
	watch->details.state = stat->state;
	watch->details.rss_bytes = stat->rss_bytes;
	watch->details.threads = stat->threads;
	/* A leader that has exited is a zombie while its threads run on. */
	watch->ended =
		(stat->state == 'Z' || stat->state == 'X') && (watch->tid || stat->threads <= 1);
}

void watch_set_last_name(struct watch *watch, const char *name)
{
	struct task fields = task_fields(watch->task);

	fields.command = name;
	watch_set_task(watch, &fields);
	watch->gone = true;
	watch_refresh(watch);
}

bool watch_refresh(struct watch *watch)
{
	struct proc_stat stat;
	int result = watch->gone ? -ESRCH : proc_stat_again(watch->pid, watch->tid, &stat);

	if (result == -ESRCH || (!result && stat.start_ns != watch->task->start_ns)) {
		watch->ended = watch->gone = true;
		watch->stale = false;
		watch->details.state = 'X';
		watch->details.rss_bytes = 0;
		return false;
	}
	if (result)
		return false;

	struct task fields = task_fields(watch->task);
	bool renamed = !text_equal(stat.name, fields.command);
	bool new_owner = stat.owner != (watch->owner_known ? watch->details.owner : fields.uid);

	fields.command = stat.name;
	fields.ppid = stat.ppid;
	watch_set_task(watch, &fields);
	watch_set_details(watch, &stat);
	watch->details.owner = stat.owner;
	watch->details.child_faults = stat.child_faults;
	watch->owner_known = true;
	watch->renamed |= renamed;
	watch->new_owner |= new_owner;
	return (renamed || new_owner) && !watch->ended;
}

static struct watch *new_thread(const struct watch *process, pid_t tid, bool newborn)
{
	struct task fields = task_fields(process->task);
	struct proc_stat stat;

	if (proc_stat(process->pid, tid, &stat) || stat.state == 'Z' || stat.state == 'X')
		return NULL;
	fields.tid = tid;
	fields.start_ns = stat.start_ns;
	fields.command = stat.name;

	struct watch *thread = watch_new(&fields, &stat);

	thread->selected = true;
	thread->newborn = newborn;
	thread->last_ran = process->last_ran;
	if (!newborn && proc_cpu_time(process->pid, tid, &thread->cpu_ns)) {
		watch_free(thread);
		return NULL;
	}
	return thread;
}

void watch_list_threads(struct watch *process)
{
	bool newborn = process->newborn || process->threads;
	struct watch **merged = NULL;
	size_t count = 0, old = 0;
	struct pids tids;

	if (process->gone || proc_threads(process->pid, &tids))
		return;
	for (size_t i = 0; i < tids.count; i++) {
		bool known = false;

		for (; old < process->thread_count && process->threads[old]->tid <= tids.items[i];
		     old++) {
			known |= process->threads[old]->tid == tids.items[i];
			APPEND(merged, count, process->threads[old]);
		}

		struct watch *thread = known ? NULL : new_thread(process, tids.items[i], newborn);

		if (thread)
			APPEND(merged, count, thread);
	}
	for (; old < process->thread_count; old++)
		APPEND(merged, count, process->threads[old]);
	free(tids.items);
	free(process->threads);
	process->threads = merged;
	process->thread_count = count;
}

void watch_describe(const struct watch *watch, struct row *row)
{
	row_set_task(row, watch->task);
	row->state = watch->details.state;
	row->rss_bytes = watch->details.rss_bytes;
	row->stale = watch->stale;
	row->exited = watch->ended;
}
