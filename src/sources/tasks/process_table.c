#include "sources/tasks/process_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/cmdlines.h"
#include "pmtop/linux/helper.h"

/*
 * List all of /proc once in this many discoveries, because checkpoint and restore gives out PIDs
 * out of order.
 */
#define LIST_ALL_EVERY 64
#define RESCAN_SIZE 2
#define PREFETCH_AHEAD 4
#define PROCESSES_PER_REREAD 64		/* with more, rereads wait until they make a batch */
#define START_SLACK_NS (50 * NS_PER_MS) /* start times are in whole ticks */

void process_table_init(struct process_table *table, pid_t root)
{
	*table = (struct process_table){ .root = root, .round = 1 };
}

void process_table_free(struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		task_entry_free(table->items[i]);
	free(table->items);
	free(table->recheck.items);
	free(table->dirty.items);
	free(table->rescanned.items);
}

static bool is_at_most(const void *entry, const void *pid)
{
	return (*(struct task_entry *const *)entry)->pid <= *(const pid_t *)pid;
}

/* The index of the first process with a higher id. */
static size_t index_after(const struct process_table *table, pid_t pid)
{
	return bisect(table->items, table->count, sizeof(*table->items), &pid, is_at_most);
}

struct task_entry *process_table_find(const struct process_table *table, pid_t pid)
{
	size_t index = index_after(table, pid);
	struct task_entry *entry = index ? table->items[index - 1] : NULL;

	return entry && entry->pid == pid && !task_is_gone(entry) ? entry : NULL;
}

struct task_entry *process_table_find_started(const struct process_table *table, pid_t pid,
					      uint64_t start_ns, size_t *place)
{
	struct task_entry *latest = NULL;

	while (*place < table->count && table->items[*place]->pid <= pid)
		++*place;
	if (*place + PREFETCH_AHEAD < table->count)
		__builtin_prefetch(table->items[*place + PREFETCH_AHEAD]);
	for (size_t i = *place; i-- && table->items[i]->pid == pid;) {
		if (table->items[i]->task->start_ns == start_ns)
			return table->items[i];
		latest = latest ? latest : table->items[i];
	}
	return latest;
}

static void select_one(const struct process_table *table, struct task_entry *entry)
{
	bool selected = (!table->root || entry->in_tree) &&
			selection_matches(&table->selection, entry->task);

	if (selected != entry->selected)
		entry->attach_done = false;
	entry->selected = selected;
}

/* The processes that one call to libproc2 has described. */
struct batch {
	struct process_table *table;
	struct task_entry **entries;
	size_t count;
};

static void add_or_update(const struct procinfo *info, void *context)
{
	struct batch *batch = context;
	struct process_table *table = batch->table;
	struct task_entry *entry = process_table_find(table, info->pid);
	bool known = entry && entry->task->start_ns == info->stat.start_ns;
	struct task fields =
		known ? task_fields(entry->task)
		      : (struct task){ .pid = info->pid, .start_ns = info->stat.start_ns };

	fields.ppid = info->stat.ppid;
	fields.uid = info->uid;
	fields.command = info->stat.name;
	fields.user = procinfo_user_name(info->uid);
	if (known) {
		task_entry_set_task(entry, &fields);
		APPEND(batch->entries, batch->count, entry);
		return;
	}
	if (entry)
		task_entry_refresh(entry);

	bool is_new = table->listed && fields.start_ns + START_SLACK_NS >= table->interval_start_ns;

	entry = task_entry_new(&fields, &info->stat, is_new);
	/* A process that is found late may have run in this interval, for an unknown time. */
	entry->unknown_rows = table->listed && !is_new;
	/* One that exited before this interval gets no row. */
	if (entry->life == LIFE_ZOMBIE)
		task_entry_advance(entry, EXIT_REPORTED);
	entry->in_tree = !table->listed && entry->pid == table->root;
	if (entry->in_tree)
		table->reaper = fields.ppid;
	if (!task_is_new(entry))
		proc_cpu_time(entry->pid, 0, &entry->cpu_ns);
	APPEND(batch->entries, batch->count, entry);

	size_t index = index_after(table, entry->pid);

	table->items = xgrow(table->items, table->count, sizeof(struct task_entry *));
	memmove(table->items + index + 1, table->items + index,
		(table->count++ - index) * sizeof(struct task_entry *));
	table->items[index] = entry;
}

/* cgroup v1 shows every exiting task in the root, so then the parent's cgroup is the best guess. */
static void read_cgroup(const struct process_table *table, struct task_entry *entry)
{
	struct task fields = task_fields(entry->task);
	AUTO_FREE char *cgroup = proc_cgroup(entry->pid, entry->live_tid);

	if (cgroup && !text_equal(cgroup, fields.cgroup)) {
		const struct task_entry *parent = process_table_find(table, fields.ppid);
		struct proc_stat stat;
		/* An exiting task has no memory left. Nor has a kernel thread, but its parent is in
		 * the root. */
		bool hidden =
			text_equal(cgroup, "/") &&
			(fields.cgroup ||
			 (parent && parent->task->cgroup && parent->task->cgroup[1])) &&
			(proc_stat_again(entry->pid, entry->live_tid, &stat) || !stat.rss_bytes);

		if (!hidden)
			fields.cgroup = cgroup;
		else if (!fields.cgroup)
			fields.cgroup = parent->task->cgroup;
		task_entry_set_task(entry, &fields);
	}
}

/* A task that has none is shown as in ps, unless it had one before. */
static void set_cmdline(struct task_entry *entry, char *cmdline)
{
	struct task fields = task_fields(entry->task);
	char name[PROC_NAME_MAX + 16];

	snprintf(name, sizeof(name), "[%s]%s", fields.command,
		 task_has_exited(entry) ? " <defunct>" : "");
	if (*cmdline)
		fields.cmdline = text_clean(cmdline);
	else if (!fields.cmdline || *fields.cmdline == '[')
		fields.cmdline = name;
	task_entry_set_task(entry, &fields);
}

static void mark_dirty(struct process_table *table, const struct task_entry *entry)
{
	APPEND(table->dirty.items, table->dirty.count, entry->pid);
}

/* One that can't be read now is tried again. */
static void read_cmdlines(const struct batch *batch)
{
	AUTO_FREE struct cmdline *cmdlines = xcalloc(batch->count, sizeof(*cmdlines));

	for (size_t i = 0; i < batch->count; i++) {
		const struct task_entry *entry = batch->entries[i];

		cmdlines[i].pid = entry->live_tid ? entry->live_tid : entry->pid;
	}
	cmdlines_read(cmdlines, batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		if (cmdlines[i].text)
			set_cmdline(batch->entries[i], cmdlines[i].text);
		else if (!task_has_exited(batch->entries[i]))
			mark_dirty(batch->table, batch->entries[i]);
		free(cmdlines[i].text);
	}
}

static int read_processes(struct process_table *table, const pid_t *pids, size_t count)
{
	struct batch batch = { .table = table };
	int result = procinfo_read(&(struct procinfo_query){ pids, count, add_or_update, &batch });

	if (table->cmdline)
		read_cmdlines(&batch);
	for (size_t i = 0; i < batch.count; i++) {
		if (table->cgroup)
			read_cgroup(table, batch.entries[i]);
		batch.entries[i]->last_described = table->round;
		select_one(table, batch.entries[i]);
	}
	free(batch.entries);
	return result;
}

/* With -p or a launched command, nothing else that exists at the start is ever wanted. */
static int read_all_processes(struct process_table *table)
{
	if (table->root && !table->listed)
		return read_processes(table, &table->root, 1);
	return read_processes(table, table->selection.pid_count ? table->selection.pids : NULL,
			      table->selection.pid_count);
}

bool process_table_configure(struct process_table *table, const struct request *request,
			     struct error *error)
{
	bool wants_more =
		(request->cmdline && !table->cmdline) || (request->cgroup && !table->cgroup);

	table->selection = request->selection;
	table->cmdline = request->cmdline;
	table->cgroup = request->cgroup;

	if (!table->listed) {
		if (!proc_usable())
			return error_fail(error, "/proc is missing, or is another PID namespace's; "
						 "run: mount -t proc proc /proc");

		table->interval_start_ns = clock_since_boot();

		int result = proc_machine(&table->machine);

		if (result || (result = read_all_processes(table)))
			return error_fail(error,
					  "cannot read /proc: %s; check ulimit -n and the mount",
					  strerror(-result));
		table->listed = true;
		return true;
	}
	for (size_t i = 0; i < table->count; i++) {
		select_one(table, table->items[i]);
		if (wants_more)
			mark_dirty(table, table->items[i]);
	}
	process_table_reread_dirty(table);
	return true;
}

/* A process is in the launched tree if its parent is, or if it is an orphan that pmtop adopted. */
static void extend_tree(struct process_table *table)
{
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < table->count; i++) {
			struct task_entry *entry = table->items[i];
			const struct task_entry *parent =
				process_table_find(table, entry->task->ppid);
			const struct task_entry *root = process_table_find(table, table->root);

			if (entry->in_tree || helper_is(entry->pid) ||
			    (root && entry->task->start_ns < root->task->start_ns) ||
			    !(entry->task->ppid == table->reaper || (parent && parent->in_tree)))
				continue;
			grew = entry->in_tree = true;
			select_one(table, entry);
		}
	}
}

static void consider(struct process_table *table, pid_t pid, struct pids *unknown)
{
	uint64_t cpu_ns;

	/* Only a process has this clock, so it cheaply rules out threads and unused ids. */
	if (!process_table_find(table, pid) && !proc_cpu_time(pid, 0, &cpu_ns))
		APPEND(unknown->items, unknown->count, pid);
}

static void consider_listed(struct process_table *table, struct pids *unknown)
{
	struct pids all;

	proc_processes(&all);
	for (size_t i = 0; i < all.count; i++)
		consider(table, all.items[i], unknown);
	free(all.items);
}

/*
 * Ids are given out in order, so new processes have ids between the last one that was given
 * out at the previous call and the last one now. Each is tried twice, because a process gets its id
 * a moment before it can be seen.
 */
static void consider_range(struct process_table *table, pid_t first, pid_t last,
			   struct pids *unknown)
{
	struct pids earlier = table->recheck;

	table->recheck = (struct pids){ 0 };
	for (size_t i = 0; i < earlier.count; i++)
		consider(table, earlier.items[i], unknown);
	free(earlier.items);
	for (pid_t pid = first; pid <= last; pid++) {
		struct task_entry *known = process_table_find(table, pid);

		if (known)
			task_entry_refresh(known);
		consider(table, pid, unknown);
		APPEND(table->recheck.items, table->recheck.count, pid);
	}
}

void process_table_discover(struct process_table *table)
{
	struct proc_machine before = table->machine, now;
	struct pids unknown = { 0 };

	if (proc_machine(&now))
		return;
	table->machine = now;
	table->births |= now.last_pid != before.last_pid || now.last_pid < 0;

	/* Beyond this, reading the directory is cheaper, and the ids may have wrapped. */
	size_t many = MAX(table->count, 256);
	bool scattered =
		now.last_pid < 0 || before.last_pid < 0 || now.last_pid < before.last_pid ||
		(size_t)(now.last_pid - before.last_pid) > many || now.forks - before.forks > many;

	table->ids_suspect |= scattered;
	if (table->selection.pid_count)
		return;
	if (scattered || (!table->root && ++table->discoveries % LIST_ALL_EVERY == 0))
		consider_listed(table, &unknown);
	if (scattered)
		before.last_pid = MAX(now.last_pid - 16, 0);
	consider_range(table, before.last_pid + 1, now.last_pid, &unknown);
	if (unknown.count)
		read_processes(table, unknown.items, unknown.count);
	if (unknown.count && table->root)
		extend_tree(table);
	free(unknown.items);
}

void process_table_refresh(struct process_table *table, struct task_entry *entry)
{
	bool wants_cgroup = table->cgroup && (entry->changed || !table->cgroup_if_changed);
	bool changed = task_entry_refresh(entry);

	if (entry->tid)
		return;
	/* A new process is often about to exec, or to move to its cgroup. */
	if (changed ||
	    (!task_has_exited(entry) && (table->cmdline || table->cgroup) && entry->reread_due)) {
		mark_dirty(table, entry);
	} else if (wants_cgroup && !task_is_gone(entry)) {
		read_cgroup(table, entry);
		select_one(table, entry);
	}
	entry->reread_due = task_is_new(entry);
}

void process_table_reread_dirty(struct process_table *table)
{
	struct pids dirty = table->dirty;

	table->dirty = (struct pids){ 0 };
	if (dirty.count)
		read_processes(table, dirty.items, dirty.count);
	free(dirty.items);
}

void process_table_rescan(struct process_table *table)
{
	for (size_t i = 0; i < MIN(RESCAN_SIZE, table->count); i++) {
		struct task_entry *entry = table->items[table->next_rescan++ % table->count];

		process_table_refresh(table, entry);
		/* Only a process itself changes its user or its command line. */
		if ((table->cmdline || table->cgroup) && !task_has_exited(entry) &&
		    entry->last_ran >= entry->last_described)
			APPEND(table->rescanned.items, table->rescanned.count, entry->pid);
	}
	if (table->rescanned.count <= table->count / PROCESSES_PER_REREAD)
		return;
	while (table->rescanned.count)
		APPEND(table->dirty.items, table->dirty.count,
		       table->rescanned.items[--table->rescanned.count]);
}

static void release_counters(struct process_table *table, struct task_entry *entry)
{
	if (entry->counters)
		table->release_counters(table->budget, entry);
}

static void free_threads(struct process_table *table, struct task_entry *process, bool all)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->thread_count; i++) {
		struct task_entry *thread = process->threads[i];

		if (all || task_is_reported(thread)) {
			release_counters(table, thread);
			task_entry_free(thread);
		} else {
			process->threads[kept++] = thread;
		}
	}
	process->thread_count = kept;
}

static void release(struct process_table *table, struct task_entry *process)
{
	free_threads(table, process, true);
	free(process->threads);
	process->threads = NULL;
	release_counters(table, process);
	task_entry_drop_idle(process);
	free(process->account);
	process->account = NULL;
}

void process_table_release_all(struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		release(table, table->items[i]);
}

void process_table_sweep(struct process_table *table)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct task_entry *entry = table->items[i];

		if (entry->life != LIFE_FINISHED) {
			table->items[kept++] = entry;
			continue;
		}
		/* It may have been found gone because another process has its id. */
		APPEND(table->recheck.items, table->recheck.count, entry->pid);
		task_entry_free(entry);
	}
	table->count = kept;
}

void process_table_end_interval(struct process_table *table, uint64_t since_boot_ns)
{
	bool any_finished = false;

	for (size_t i = 0; i < table->count; i++) {
		struct task_entry *process = table->items[i];

		if (process->life != LIFE_LIVE) {
			task_entry_advance(process, INTERVAL_ENDED);
			if (process->last_ran == table->round || !process->selected)
				task_entry_advance(process, EXIT_REPORTED);
			any_finished |= process->life == LIFE_FINISHED;
		}
		if (task_is_reported(process) || !process->selected)
			release(table, process);
		else if (process->threads)
			free_threads(table, process, false);
	}
	if (any_finished)
		process_table_sweep(table);
	table->interval_start_ns = since_boot_ns;
	table->births = table->ids_suspect = false;
}
