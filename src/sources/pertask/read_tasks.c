#include "sources/pertask/read_tasks.h"

#include <errno.h>

#include "sources/counters/deltas.h"
#include "sources/counters/reconcile.h"

static void add_idle_row(struct refresh *refresh, struct task_entry *entry)
{
	if (!entry->idle) {
		const struct task_counters *counters =
			budget_counters_of(refresh->table->budget, entry);

		entry->idle = refresh_new_row(refresh, entry, STATUS_IDLE);
		task_counters_mark_denied(counters, entry->idle);
	}
	refresh_add_idle_row(refresh, entry);
}

/* Reads the task's CPU clock. Returns false if the task surely has nothing to report. */
static bool poll_clock(struct task_entry *entry, uint64_t *cpu_ns)
{
	int result = task_is_gone(entry) ? -ESRCH : proc_cpu_time(entry->pid, entry->tid, cpu_ns);

	if (!result && *cpu_ns == entry->cpu_ns && !task_is_new(entry) && !entry->unknown_rows)
		return entry->life == LIFE_ZOMBIE;
	/*
	 * A clock that has gone back belongs to another task, which has reused the id. A leader's
	 * id passes to another thread of the same process; see follow_exec().
	 */
	if (result == -ESRCH || (!result && *cpu_ns < entry->cpu_ns && entry->tid != entry->pid))
		task_entry_mark_gone(entry);
	/* After a failed read, the next one spans two intervals. */
	if (result && !task_is_gone(entry))
		entry->unknown_rows = 2;
	if (result || task_is_gone(entry))
		*cpu_ns = MAX(entry->cpu_ns, task_is_gone(entry) ? entry->polled_ns : 0);
	return true;
}

/* A task's clock goes when the task is reaped, so only its counters know its last CPU time. */
static void use_counted_time(const struct task_entry *entry, struct row *row)
{
	row->cpu_ns = entry->counters->seen_ns;
	row->cpu_unknown = !entry->counters->attachment.perf || (row->partial && !row->cpu_ns);
	row->cpu_lower_bound = row->partial && !row->cpu_unknown;
}

static void finish_gone(const struct task_entry *entry, struct row *row)
{
	const struct task_counters *counters = entry->counters;

	use_counted_time(entry, row);
	/* Its clock may have been seen to go on without its counters. */
	if (!counters->attachment.perf || counters->unseen_ns <= counters->seen_ns ||
	    !reconcile_task_falls_short(counters->seen_ns, counters->unseen_ns))
		return;
	deltas_mark(counters->plan, row, counters->seen_ns ? STATUS_OK : STATUS_LOST,
		    CAVEAT_DETACHED);
	row->cpu_ns = counters->seen_ns + counters->unseen_ns;
	row->cpu_unknown = false;
	row->cpu_lower_bound = true;
}

/* Returns the row, which belongs to the frame. */
static struct row *read_task(struct refresh *refresh, struct task_entry *entry, uint64_t cpu_ns)
{
	struct task_counters *counters = budget_counters_of(refresh->table->budget, entry);
	struct row *row = refresh_new_row(refresh, entry, STATUS_OK);

	row->ran = true;
	row->cpu_ns = subtract_capped(cpu_ns, entry->cpu_ns);
	row->cpu_unknown = entry->unknown_rows;
	if (entry->unknown_rows)
		task_counters_drop_proc(counters);
	if (!task_counters_read(counters, entry, cpu_ns, row))
		budget_detach(refresh->table->budget, entry, STATUS_LOST);
	if (task_is_gone(entry))
		finish_gone(entry, row);
	refresh_note_run(refresh, entry, cpu_ns);
	row->stale = entry->stale;
	refresh_add_row(refresh, entry, row);
	return row;
}

/*
 * A thread that calls exec takes over the leader's id and start time, but keeps its own clock and
 * counters. So after an exec the leader's clock may be another thread's, and its counters dead.
 */
static void follow_exec(struct refresh *refresh, const struct task_entry *process,
			struct task_entry *leader, uint64_t cpu_ns)
{
	/* A thread that was never seen shows only in the process's clock. */
	bool replaced =
		process->thread_count > 1 || cpu_ns < leader->cpu_ns + process->last_used_ns;

	if (replaced)
		task_counters_drop_proc(budget_counters_of(refresh->table->budget, leader));

	struct row *row = read_task(refresh, leader, cpu_ns);

	if (replaced || task_counters_missed_time(leader->counters)) {
		use_counted_time(leader, row);
		row->cpu_lower_bound = !row->cpu_unknown;
		if (leader->counters->attachment.perf)
			deltas_mark(leader->counters->plan, row,
				    leader->counters->seen_ns ? STATUS_OK : STATUS_LOST,
				    CAVEAT_THREADS);
	}
	leader->details.stack = process->details.stack;
	if (leader->counters->attachment.perf)
		budget_detach(refresh->table->budget, leader, STATUS_PENDING);
}

static void read_thread(struct refresh *refresh, const struct task_entry *process,
			struct task_entry *thread)
{
	uint64_t cpu_ns, before = thread->details.stack, now = process->details.stack;

	if (!poll_clock(thread, &cpu_ns))
		add_idle_row(refresh, thread);
	else if (thread->tid == thread->pid &&
		 (cpu_ns < thread->cpu_ns || (before && now && before != now)))
		follow_exec(refresh, process, thread, cpu_ns);
	else
		read_task(refresh, thread, cpu_ns);
}

static void read_threads(struct refresh *refresh, struct task_entry *process, bool ran)
{
	/* If its threads' clocks are first read now, what they did in this interval is unknown. */
	bool late = ran && !process->threads && !task_is_new(process);

	if (ran || !process->threads)
		task_entry_list_threads(process);
	for (size_t i = 0; i < process->thread_count; i++) {
		struct task_entry *thread = process->threads[i];

		if (task_is_gone(process))
			task_entry_mark_gone(thread);
		if (late)
			thread->unknown_rows = 1;
		if (task_is_reported(thread))
			continue;
		if (ran)
			read_thread(refresh, process, thread);
		else
			add_idle_row(refresh, thread);
	}
}

static void read_process(struct refresh *refresh, struct task_entry *process)
{
	struct process_table *table = refresh->table;
	uint64_t cpu_ns;
	bool ran = poll_clock(process, &cpu_ns);

	if (task_is_reported(process))
		return;
	if (process->selected && !refresh->frame->threads) {
		if (ran)
			read_task(refresh, process, cpu_ns);
		else
			add_idle_row(refresh, process);
		return;
	}
	/* An exec or a change of user can bring a process into the selection. */
	if (ran) {
		refresh_note_run(refresh, process, cpu_ns);
		if (process->selected || !table->root || process->in_tree)
			process_table_refresh(table, process);
	}
	if (process->selected && refresh->frame->threads)
		read_threads(refresh, process, ran);
}

/*
 * Before Linux 5.13, new threads don't inherit counters. Returns false, and marks the row, if the
 * process may have threads without any.
 */
static bool check_threads(const struct task_entry *entry, struct row *row)
{
	const struct task_counters *counters = entry->counters;

	if (entry->tid || counters->plan->inherit_thread || !counters->attachment.perf ||
	    (entry->details.threads == counters->attachment.threads &&
	     !task_counters_missed_time(counters)))
		return true;
	deltas_mark(counters->plan, row, STATUS_OK, CAVEAT_THREADS);
	return false;
}

void read_tasks_check(struct descriptor_budget *budget, struct task_entry *entry, struct row *row)
{
	if (row->ran && task_is_gone(entry))
		finish_gone(entry, row);
	else if (row->ran && entry->counters &&
		 ((!task_has_exited(entry) && !check_threads(entry, row)) ||
		  !task_counters_check_alive(entry->counters, entry, row)))
		budget_detach(budget, entry, STATUS_PENDING);
	entry->new_program = entry->new_owner = false;
}

static void read_details(struct refresh *refresh, const struct request *request)
{
	struct row **rows = refresh->frame->rows;
	bool all = refresh_needs_all_details(refresh, request) ||
		   !refresh->table->budget->plan->inherit_thread;

	for (size_t i = 0; refresh->stale && i < refresh->frame->row_count; i++) {
		struct task_entry *entry = refresh->entries[i];

		if (!entry->stale ||
		    !(all || (rows[i]->ran && task_counters_missed_time(entry->counters))))
			continue;
		refresh_read_details(refresh, i);
		read_tasks_check(refresh->table->budget, entry, rows[i]);
	}
}

/* After a second of sleep none of this is cached, and the misses cost more than the work. */
static void prefetch_ahead(const struct process_table *table, size_t index)
{
	const size_t far = 8, near = 4;

	if (index + far >= table->count)
		return;

	const struct task_entry *soon = table->items[index + near];

	__builtin_prefetch(table->items[index + far]);
	__builtin_prefetch(&table->items[index + far]->counters);
	__builtin_prefetch(soon->idle ? (const void *)soon->idle : soon->counters, 1);
	__builtin_prefetch(soon->idle ? (const void *)soon->idle->readings : soon->task, 1);
}

void read_tasks(struct refresh *refresh, const struct request *request)
{
	struct process_table *table = refresh->table;

	budget_clear(table->budget);
	for (size_t i = 0; i < table->count; i++) {
		prefetch_ahead(table, i);
		read_process(refresh, table->items[i]);
	}
	read_details(refresh, request);
	process_table_reread_dirty(table);
}
