#include "sources/tasks/task_entry.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/field.h"

/*
 * The state after each event. A zombie can be seen alive again: when another thread calls exec, it
 * takes over the id of the leader, which has exited.
 */
#define AFTER(alive, zombie, gone, ended, reported)                                                \
	{                                                                                          \
		[SEEN_ALIVE] = LIFE_##alive, [SEEN_ZOMBIE] = LIFE_##zombie,                        \
		[SEEN_GONE] = LIFE_##gone, [INTERVAL_ENDED] = LIFE_##ended,                        \
		[EXIT_REPORTED] = LIFE_##reported                                                  \
	}

/* clang-format off */
static const enum task_life transitions[LIFE_COUNT][LIFE_EVENT_COUNT] = {
	/*                             alive     zombie           gone      interval ended   exit reported */
	[LIFE_NEW]             = AFTER(NEW,      NEW_ZOMBIE,      GONE,     LIVE,            NEW),
	[LIFE_NEW_ZOMBIE]      = AFTER(NEW,      NEW_ZOMBIE,      GONE,     ZOMBIE,          REPORTED_ZOMBIE),
	[LIFE_LIVE]            = AFTER(LIVE,     ZOMBIE,          GONE,     LIVE,            LIVE),
	[LIFE_ZOMBIE]          = AFTER(LIVE,     ZOMBIE,          GONE,     ZOMBIE,          REPORTED_ZOMBIE),
	[LIFE_GONE]            = AFTER(GONE,     GONE,            GONE,     GONE,            FINISHED),
	[LIFE_REPORTED_ZOMBIE] = AFTER(LIVE,     REPORTED_ZOMBIE, FINISHED, REPORTED_ZOMBIE, REPORTED_ZOMBIE),
	[LIFE_FINISHED]        = AFTER(FINISHED, FINISHED,        FINISHED, FINISHED,        FINISHED),
};
/* clang-format on */

void task_entry_advance(struct task_entry *entry, enum life_event event)
{
	entry->life = transitions[entry->life][event];
}

/*
 * When a leader exits before the other threads, /proc shows the process as a zombie of root's, with
 * no memory, which it loses even before it is a zombie. Takes those details from a live thread.
 */
static void look_past_exited_leader(struct task_entry *entry, struct proc_stat *stat)
{
	struct proc_stat thread;
	struct pids tids;

	entry->live_tid = 0;
	if (entry->tid || (stat->state != 'Z' && stat->rss_bytes) || stat->threads <= 1 ||
	    proc_threads(entry->pid, &tids))
		return;
	for (size_t i = 0; i < tids.count && !entry->live_tid; i++) {
		if (proc_stat_again(entry->pid, tids.items[i], &thread) ||
		    proc_stat_has_exited(&thread, true) ||
		    (tids.items[i] == entry->pid && !thread.rss_bytes))
			continue;
		entry->live_tid = tids.items[i];
		stat->state = thread.state;
		stat->rss_bytes = thread.rss_bytes;
		stat->owner = thread.owner;
		stat->stack = thread.stack;
	}
	free(tids.items);
}

static void set_details(struct task_entry *entry, const struct proc_stat *stat)
{
	struct stat_values values = fields_read(stat);
	bool exited = proc_stat_has_exited(stat, entry->tid);

	if (entry->stale || entry->details.state != stat->state ||
	    memcmp(&entry->values, &values, sizeof(values)) != 0)
		task_entry_drop_idle(entry);
	entry->stale = entry->changed = false;
	entry->details = *stat;
	entry->values = values;
	task_entry_advance(entry, exited ? SEEN_ZOMBIE : SEEN_ALIVE);
}

struct task_entry *task_entry_new(const struct task *fields, const struct proc_stat *stat,
				  bool is_new)
{
	struct task_entry *entry = xcalloc(1, sizeof(*entry));
	struct proc_stat details = *stat;

	entry->pid = fields->pid;
	entry->tid = fields->tid;
	entry->life = is_new ? LIFE_NEW : LIFE_LIVE;
	entry->task = task_new(fields);
	look_past_exited_leader(entry, &details);
	set_details(entry, &details);
	return entry;
}

void task_entry_free(struct task_entry *entry)
{
	for (size_t i = 0; i < entry->thread_count; i++)
		task_entry_free(entry->threads[i]);
	row_unref(entry->idle);
	task_unref(entry->task);
	free(entry->account);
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
	entry->moved |= old->cgroup && !text_equal(old->cgroup, fields->cgroup);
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

void task_entry_mark_gone(struct task_entry *entry)
{
	task_entry_advance(entry, SEEN_GONE);
	entry->stale = false;
	entry->details.state = 'X';
	entry->values = (struct stat_values){ 0 };
}

static int read_details(struct task_entry *entry, struct proc_stat *stat)
{
	int result = proc_stat_again(entry->pid, entry->tid, stat);

	if (!result)
		look_past_exited_leader(entry, stat);
	return result;
}

bool task_entry_refresh(struct task_entry *entry)
{
	struct proc_stat stat;
	int result = task_is_gone(entry) ? -ESRCH : read_details(entry, &stat);

	/* Its leader may have exited, or been replaced by an exec, between two of the reads. */
	if (!result && entry->details.rss_bytes && !stat.rss_bytes &&
	    !proc_stat_has_exited(&stat, entry->tid))
		result = read_details(entry, &stat);

	if (result == -ESRCH || (!result && stat.start_ns != entry->task->start_ns)) {
		task_entry_mark_gone(entry);
		return false;
	}
	if (result)
		return false;

	struct task fields = task_fields(entry->task);
	bool new_program =
		!text_equal(stat.name, fields.command) ||
		(stat.stack && entry->details.stack && stat.stack != entry->details.stack);
	bool new_owner = stat.owner != (entry->owner_known ? entry->details.owner : fields.uid);

	fields.command = stat.name;
	fields.ppid = stat.ppid;
	task_entry_set_task(entry, &fields);
	set_details(entry, &stat);
	entry->owner_known = true;
	entry->new_program |= new_program;
	entry->new_owner |= new_owner;
	return (new_program || new_owner) && !task_has_exited(entry);
}

static struct task_entry *new_thread(const struct task_entry *process, pid_t tid, bool is_new)
{
	struct task fields = task_fields(process->task);
	struct proc_stat stat;

	if (proc_stat_again(process->pid, tid, &stat) || proc_stat_has_exited(&stat, true))
		return NULL;
	fields.tid = tid;
	fields.start_ns = stat.start_ns;
	fields.command = stat.name;

	struct task_entry *thread = task_entry_new(&fields, &stat, is_new);

	thread->selected = true;
	thread->last_ran = process->last_ran;
	if (!is_new && proc_cpu_time(process->pid, tid, &thread->cpu_ns)) {
		task_entry_free(thread);
		return NULL;
	}
	return thread;
}

/* A listing can skip a live thread while another exits, so ask the thread itself. */
static void check_unlisted(struct task_entry *thread)
{
	if (!task_has_exited(thread))
		task_entry_refresh(thread);
}

void task_entry_list_threads(struct task_entry *process)
{
	bool is_new = task_is_new(process) || process->threads;
	struct task_entry **merged = NULL;
	size_t count = 0, old = 0;
	struct pids tids;

	if (task_is_gone(process) || proc_threads(process->pid, &tids))
		return;
	for (size_t i = 0; i < tids.count; i++) {
		bool known = false;

		for (; old < process->thread_count && process->threads[old]->tid <= tids.items[i];
		     old++) {
			known |= process->threads[old]->tid == tids.items[i];
			if (!known)
				check_unlisted(process->threads[old]);
			APPEND(merged, count, process->threads[old]);
		}

		/* A leader that appears later is an older thread that has called exec. */
		bool took_over = process->threads && tids.items[i] == process->pid;
		struct task_entry *thread =
			known ? NULL : new_thread(process, tids.items[i], is_new && !took_over);

		if (!thread)
			continue;
		thread->unknown_rows = took_over;
		APPEND(merged, count, thread);
	}
	for (; old < process->thread_count; old++) {
		check_unlisted(process->threads[old]);
		APPEND(merged, count, process->threads[old]);
	}
	free(tids.items);
	free(process->threads);
	process->threads = merged;
	process->thread_count = count;
}

static int compare_tid(const void *tid, const void *thread)
{
	return COMPARE(*(const pid_t *)tid, (*(struct task_entry *const *)thread)->tid);
}

struct task_entry *task_entry_find_thread(const struct task_entry *process, pid_t tid)
{
	struct task_entry **found = process && process->thread_count
					    ? bsearch(&tid, process->threads, process->thread_count,
						      sizeof(*found), compare_tid)
					    : NULL;

	return found ? *found : NULL;
}

void task_entry_describe(const struct task_entry *entry, struct row *row)
{
	row_set_task(row, entry->task);
	row->state = entry->details.state;
	row->stat = entry->values;
	row->stale = entry->stale;
	row->exited = task_has_exited(entry);
}
