#include "sources/percpu/bpf_rows.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"

static uint64_t start_of(const struct accounting_identity *who)
{
	return proc_round_start(who->start_ns);
}

/* A PID can be reused only after its task exits, so a live task needs no start-time check. */
static bool is_entry_of(const struct task_entry *entry, const struct accounting_identity *who)
{
	return entry && !entry->bpf_row && !task_is_reported(entry) &&
	       (entry->task->start_ns == start_of(who) || (!who->exited && !task_is_gone(entry)));
}

static struct task_entry *find_entry(const struct process_table *table,
				     const struct accounting_identity *who, pid_t *listed,
				     size_t *place)
{
	struct task_entry *process =
		process_table_find_started(table, (pid_t)who->pid, start_of(who), place);

	if (!who->tid || !process)
		return is_entry_of(process, who) ? process : NULL;
	if (*listed != process->pid)
		task_entry_list_threads(process);
	*listed = process->pid;

	struct task_entry *thread = task_entry_find_thread(process, (pid_t)who->tid);

	if (task_is_reported(process) || !is_entry_of(thread, who))
		return NULL;
	process->threads_ran = true;
	return thread;
}

/*
 * Names a row from what the BPF program noted. `known` is the task or its process, if /proc ever
 * showed it. That and `cgroups` may be NULL.
 */
static void name_from_bpf(const struct process_table *table, struct cgroups *cgroups,
			  const struct accounting_identity *who, const struct task_entry *known,
			  struct row *row)
{
	const struct task_entry *relative =
		known ? known : process_table_find(table, (pid_t)who->ppid);
	struct task fields = known ? task_fields(known->task) : (struct task){ 0 };
	AUTO_FREE char *cgroup =
		cgroups ? cgroups_path(cgroups, who, relative ? relative->task->cgroup : NULL)
			: NULL;
	char name[sizeof(who->name) + 1] = "";

	memcpy(name, who->name, sizeof(who->name));
	fields.pid = (pid_t)who->pid;
	fields.tid = (pid_t)who->tid;
	fields.ppid = (pid_t)who->ppid;
	fields.uid = who->uid;
	fields.start_ns = start_of(who);
	fields.command = name;
	fields.user = procinfo_user_name(who->uid);
	fields.cgroup = cgroup ? cgroup : fields.cgroup;

	struct task *task = task_new(&fields);

	row_set_task(row, task);
	task_unref(task);
	row->exited = who->exited;
	row->state = who->exited ? 'X' : 'R';
	row->stale = !who->exited;
}

/* For a cgroup whose folder can't be read: the path that /proc gave for a task in it, or NULL. */
static const char *path_from_member(const struct process_table *table,
				    const struct cpu_interval *interval, uint64_t id)
{
	for (size_t i = 0; i < interval->count; i++) {
		const struct accounting_identity *who = &interval->tasks[i].who;
		const struct task_entry *member =
			who->cgroup2 == id ? process_table_find(table, (pid_t)who->pid) : NULL;

		if (member)
			return member->task->cgroup;
	}
	return NULL;
}

/* The row has a cgroup's time and counts and nothing else. It lasts no longer than its frame. */
static void name_cgroup(const struct process_table *table, struct cgroups *cgroups,
			const struct cpu_interval *interval, const struct accounted_task *cgroup)
{
	AUTO_FREE char *path = cgroups_path(cgroups, &cgroup->who, NULL);
	struct task *task = task_new(&(struct task){
		.cgroup = path ? path : path_from_member(table, interval, cgroup->who.cgroup2) });

	row_set_task(cgroup->row, task);
	cgroup->row->exited = true;
	task_unref(task);
}

/* When another thread calls exec, the leader exits, and that thread goes on under its id. */
static bool has_successor(struct task_entry *entry)
{
	if (entry->tid != entry->pid)
		return false;
	task_entry_refresh(entry);
	return !task_has_exited(entry);
}

/* A task that is not on the screen may still be named there, as one that took a row's CPU. */
static void note_changes(struct task_entry *entry, const struct accounting_identity *who)
{
	entry->changed |= entry->cgroup_ids[0] != who->cgroup1 ||
			  entry->cgroup_ids[1] != who->cgroup2 ||
			  strncmp(entry->task->command, who->name, sizeof(who->name) - 1) != 0;
	entry->cgroup_ids[0] = who->cgroup1;
	entry->cgroup_ids[1] = who->cgroup2;
}

/* Gives each row to its task's entry. Only the rows of untracked tasks stay in the interval. */
static void assign_to_entries(const struct process_table *table, struct cgroups *cgroups,
			      struct cpu_interval *interval)
{
	size_t untracked = 0, place = 0;
	pid_t listed = 0;

	for (struct accounted_task *task = interval->tasks;
	     task < interval->tasks + interval->count; task++) {
		if (task->who.is_cgroup) {
			name_cgroup(table, cgroups, interval, task);
			interval->tasks[untracked++].row = task->row;
			continue;
		}

		struct task_entry *entry = find_entry(table, &task->who, &listed, &place);

		if (!entry) {
			const struct task_entry *process =
				task->who.tid ? process_table_find(table, (pid_t)task->who.pid)
					      : NULL;

			/* Its process's threads were just listed. A thread also loses its id by
			 * calling exec. */
			task->who.exited |= process && process->threads;
			name_from_bpf(table, cgroups, &task->who, process, task->row);
			interval->tasks[untracked++].row = task->row;
			continue;
		}
		entry->bpf_row = task->row;
		note_changes(entry, &task->who);
		/*
		 * It may have called exec or moved since /proc was read, and can't be read again.
		 */
		if (task->who.exited && !has_successor(entry)) {
			name_from_bpf(table, cgroups, &task->who, entry, task->row);

			struct task last = task_fields(task->row->task);

			task_entry_set_task(entry, &last);
			task_entry_mark_gone(entry);
		}
	}
	interval->count = untracked;
}

static void add_task(struct refresh *refresh, struct task_entry *entry, bool read_failed)
{
	struct row *row = entry->bpf_row;

	entry->bpf_row = NULL;
	entry->unknown_rows = 0;
	if (!row && !read_failed && !task_has_exited(entry)) {
		refresh_add_idle_row(refresh, entry);
		return;
	}
	/* It started and exited since the counters were read, so its whole life is in the next
	 * interval. */
	if (!row && !read_failed && task_is_new(entry)) {
		refresh_note_run(refresh, entry, entry->cpu_ns);
		return;
	}
	if (!row) {
		row = refresh_new_row(refresh, entry, read_failed ? STATUS_LOST : STATUS_IDLE);
		row->cpu_unknown = read_failed;
	}
	refresh_note_run(refresh, entry, entry->cpu_ns + row->cpu_ns);
	task_entry_describe(entry, row);
	refresh_add_row(refresh, entry, row);
}

static void add_process(struct refresh *refresh, struct task_entry *process, bool read_failed)
{
	if (task_is_reported(process))
		return;
	if (!refresh->frame->threads) {
		add_task(refresh, process, read_failed);
		return;
	}
	if (process->threads_ran)
		process_table_refresh(refresh->table, process);
	if (!process->threads)
		task_entry_list_threads(process);
	process->threads_ran = false;
	process->last_ran = refresh->table->round;
	for (size_t i = 0; i < process->thread_count; i++)
		add_task(refresh, process->threads[i], read_failed);
}

void bpf_rows_add(struct refresh *refresh, struct cpu_interval *interval, struct cgroups *cgroups,
		  struct accounts *accounts, const struct request *request)
{
	struct process_table *table = refresh->table;
	struct frame *frame = refresh->frame;

	cgroups->fresh = false;
	assign_to_entries(table, request->cgroup ? cgroups : NULL, interval);
	for (size_t i = 0; i < table->count; i++)
		add_process(refresh, table->items[i], interval->failed);

	bool all = refresh_needs_all_details(refresh, request);

	for (size_t i = 0; all && refresh->stale && i < frame->row_count; i++)
		if (refresh->entries[i]->stale)
			refresh_read_details(refresh, i);
	process_table_reread_dirty(table);
	accounts_read(accounts, refresh, request, &interval->waits.exits);
	refresh_finish(refresh, NULL);
	for (size_t i = 0; i < interval->count; i++) {
		accounts_read_untracked(accounts, interval->tasks[i].row);
		frame_add(frame, interval->tasks[i].row);
	}
	if (interval->count)
		frame_sort(frame);
	bpf_waits_blame(&interval->waits, frame, table);
	bpf_waits_free(&interval->waits);
	for (size_t i = 0; i < ACCOUNTING_CPU; i++)
		if (interval->buckets[i])
			frame_add(frame, interval->buckets[i]);
	free(interval->tasks);
}
