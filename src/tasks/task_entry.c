#include "pmtop/tasks/task_entry.h"

#include <errno.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct task_entry *task_entry_new(const struct task *fields, const struct proc_stat *stat)
{
	struct task_entry *entry = xcalloc(1, sizeof(*entry));

	entry->pid = fields->pid;
	entry->tid = fields->tid;
	entry->task = task_new(fields);
	task_entry_set_details(entry, stat);
	return entry;
}

void task_entry_free(struct task_entry *entry)
{
	for (size_t i = 0; i < entry->thread_count; i++)
		task_entry_free(entry->threads[i]);
	row_unref(entry->idle);
	task_unref(entry->task);
	free(entry->threads);
	free(entry);
}

void task_entry_drop_idle(struct task_entry *entry)
{
	row_unref(entry->idle);
	entry->idle = NULL;
}

void task_entry_set_task(struct task_entry *entry, const struct task *fields)
{
	struct task *old = entry->task;

	if (old->ppid == fields->ppid && old->uid == fields->uid &&
	    text_equal(old->command, fields->command) &&
	    text_equal(old->cmdline, fields->cmdline) && text_equal(old->cgroup, fields->cgroup))
		return;
	entry->task = task_new(fields);
	task_entry_drop_idle(entry);
	for (size_t i = 0; i < entry->thread_count; i++) {
		const struct task *thread = entry->threads[i]->task;

		struct task shared = task_fields(entry->task);

		shared.tid = thread->tid;
		shared.start_ns = thread->start_ns;
		shared.command = thread->command;
		task_entry_set_task(entry->threads[i], &shared);
	}
	task_unref(old);
}

void task_entry_set_details(struct task_entry *entry, const struct proc_stat *stat)
{
	if (entry->stale || entry->details.state != stat->state ||
	    entry->details.rss_bytes != stat->rss_bytes)
		task_entry_drop_idle(entry);
	entry->stale = false;
	entry->details.state = stat->state;
	entry->details.rss_bytes = stat->rss_bytes;
	entry->details.threads = stat->threads;
	/* A leader that has exited is a zombie while its threads run on. */
	entry->ended =
		(stat->state == 'Z' || stat->state == 'X') && (entry->tid || stat->threads <= 1);
}

void task_entry_set_last_name(struct task_entry *entry, const char *name)
{
	struct task fields = task_fields(entry->task);

	fields.command = name;
	task_entry_set_task(entry, &fields);
	entry->gone = true;
	task_entry_refresh(entry);
}

bool task_entry_refresh(struct task_entry *entry)
{
	struct proc_stat stat;
	int result = entry->gone ? -ESRCH : proc_stat_again(entry->pid, entry->tid, &stat);

	if (result == -ESRCH || (!result && stat.start_ns != entry->task->start_ns)) {
		entry->ended = entry->gone = true;
		entry->stale = false;
		entry->details.state = 'X';
		entry->details.rss_bytes = 0;
		return false;
	}
	if (result)
		return false;

	struct task fields = task_fields(entry->task);
	bool renamed = !text_equal(stat.name, fields.command);
	bool new_owner = stat.owner != (entry->owner_known ? entry->details.owner : fields.uid);

	fields.command = stat.name;
	fields.ppid = stat.ppid;
	task_entry_set_task(entry, &fields);
	task_entry_set_details(entry, &stat);
	entry->details.owner = stat.owner;
	entry->details.child_faults = stat.child_faults;
	entry->owner_known = true;
	entry->renamed |= renamed;
	entry->new_owner |= new_owner;
	return (renamed || new_owner) && !entry->ended;
}

static struct task_entry *new_thread(const struct task_entry *process, pid_t tid, bool newborn)
{
	struct task fields = task_fields(process->task);
	struct proc_stat stat;

	if (proc_stat(process->pid, tid, &stat) || stat.state == 'Z' || stat.state == 'X')
		return NULL;
	fields.tid = tid;
	fields.start_ns = stat.start_ns;
	fields.command = stat.name;

	struct task_entry *thread = task_entry_new(&fields, &stat);

	thread->selected = true;
	thread->newborn = newborn;
	thread->last_ran = process->last_ran;
	if (!newborn && proc_cpu_time(process->pid, tid, &thread->cpu_ns)) {
		task_entry_free(thread);
		return NULL;
	}
	return thread;
}

void task_entry_list_threads(struct task_entry *process)
{
	bool newborn = process->newborn || process->threads;
	struct task_entry **merged = NULL;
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

		struct task_entry *thread =
			known ? NULL : new_thread(process, tids.items[i], newborn);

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

void task_entry_describe(const struct task_entry *entry, struct row *row)
{
	row_set_task(row, entry->task);
	row->state = entry->details.state;
	row->rss_bytes = entry->details.rss_bytes;
	row->stale = entry->stale;
	row->exited = entry->ended;
}
