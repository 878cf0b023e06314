#include "pmtop/pertask/harvest.h"

#include <errno.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/clock.h"

/* With no more stale rows than this, finding the visible ones would save nothing. */
#define FEW_STALE 64

static size_t see_nothing(UNUSED struct frame *frame, UNUSED size_t *rows, UNUSED void *context)
{
	return 0;
}

const struct focus focus_nothing = { see_nothing, NULL };

struct harvest harvest_start(struct process_table *table, struct descriptor_budget *budget,
			     const struct request *request, const struct focus *focus)
{
	struct frame *frame = frame_new(budget->plan->layout);

	frame->multiplexing = budget->plan->trials.multiplexing;
	frame->generation = request->generation;
	frame->threads = request->threads;
	frame->time_ns = clock_wall();
	frame->boot_ns = clock_boot();
	frame->load = table->machine.load;
	return (struct harvest){ .table = table,
				 .budget = budget,
				 .frame = frame,
				 .all_details = request->all_details,
				 .focus = focus };
}

static void add_row(struct harvest *harvest, struct task_entry *entry, struct row *row)
{
	size_t count = harvest->frame->row_count;

	APPEND(harvest->entries, count, entry);
	frame_add(harvest->frame, row);
	harvest->stale += entry->stale;
}

static struct row *new_row(const struct harvest *harvest, const struct task_entry *entry,
			   enum status status)
{
	struct row *row = row_new(harvest->frame->layout, ROW_TASK, entry->task, status);

	task_entry_describe(entry, row);
	return row;
}

static struct row *idle_row(struct harvest *harvest, struct task_entry *entry)
{
	if (!entry->idle) {
		struct task_counters *counters = budget_counters_of(harvest->budget, entry);

		entry->idle = new_row(harvest, entry, STATUS_IDLE);
		task_counters_account(counters, entry->idle);
	}
	return row_ref(entry->idle);
}

/* Reads the task's CPU clock. Returns false if it has surely not run. */
static bool poll_clock(struct task_entry *entry, uint64_t *cpu_ns)
{
	int result = entry->gone ? -ESRCH : proc_cpu_time(entry->pid, entry->tid, cpu_ns);

	if (!result && *cpu_ns == entry->cpu_ns && !entry->newborn && !entry->unclocked)
		return entry->ended && !entry->reported;
	/* A clock that has gone back is another task's. */
	if (result == -ESRCH || (!result && *cpu_ns < entry->cpu_ns)) {
		entry->gone = true;
		task_entry_refresh(entry);
	}
	if (result && !entry->gone)
		entry->unclocked = 2;
	if (result || entry->gone)
		*cpu_ns = entry->cpu_ns;
	return true;
}

static void note_run(struct harvest *harvest, struct task_entry *entry, uint64_t cpu_ns)
{
	entry->last_used_ns = cpu_ns - entry->cpu_ns;
	entry->last_ran = harvest->budget->round;
	entry->cpu_ns = cpu_ns;
	entry->stale = !entry->gone;
	if (entry->unclocked)
		entry->unclocked--;
	task_entry_drop_idle(entry);
}

/* The clock went with the task, so only its counters know its last CPU time. */
static void use_counted_time(const struct task_entry *entry, struct row *row)
{
	row->cpu_ns = entry->counters->seen_ns;
	row->cpu_unknown = !entry->counters->attachment.perf;
}

/* Before Linux 5.13 new threads inherit nothing, so a changed process is attached afresh. */
static bool check_threads(const struct task_entry *entry, struct row *row)
{
	if (entry->tid || entry->counters->plan->inherit_thread ||
	    !entry->counters->attachment.perf ||
	    (entry->details.threads == entry->counters->attachment.threads &&
	     !task_counters_missed_time(entry->counters)))
		return true;
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (row->readings[slot].status == STATUS_OK)
			row->readings[slot].caveat = CAVEAT_THREADS;
	return false;
}

static void read_task(struct harvest *harvest, struct task_entry *entry, uint64_t cpu_ns)
{
	struct task_counters *counters = budget_counters_of(harvest->budget, entry);
	struct row *row = new_row(harvest, entry, STATUS_OK);

	row->ran = true;
	row->cpu_ns = cpu_ns - entry->cpu_ns;
	row->cpu_unknown = entry->unclocked;
	if (entry->unclocked)
		task_counters_drop_proc(counters);
	if (!task_counters_read(counters, entry, cpu_ns, row))
		budget_detach(harvest->budget, entry, STATUS_LOST);
	if (entry->gone)
		use_counted_time(entry, row);
	note_run(harvest, entry, cpu_ns);
	row->stale = entry->stale;
	add_row(harvest, entry, row);
}

static void take_bpf_row(struct harvest *harvest, struct task_entry *entry)
{
	struct row *row = entry->bpf_row;

	entry->bpf_row = NULL;
	entry->unclocked = 0;
	if (!row && !harvest->accounting_failed && !entry->ended) {
		add_row(harvest, entry, idle_row(harvest, entry));
		return;
	}
	if (!row) {
		row = new_row(harvest, entry,
			      harvest->accounting_failed ? STATUS_LOST : STATUS_IDLE);
		row->cpu_unknown = harvest->accounting_failed;
	}
	budget_counters_of(harvest->budget, entry);
	note_run(harvest, entry, entry->cpu_ns + row->cpu_ns);
	task_entry_describe(entry, row);
	add_row(harvest, entry, row);
}

static void take_bpf_rows(struct harvest *harvest, struct task_entry *process)
{
	if (process->reported)
		return;
	if (!harvest->frame->threads) {
		take_bpf_row(harvest, process);
		return;
	}
	if (process->threads_accounted)
		process_table_refresh(harvest->table, process);
	if (!process->threads)
		task_entry_list_threads(process);
	process->threads_accounted = false;
	process->last_ran = harvest->budget->round;
	for (size_t i = 0; i < process->thread_count; i++)
		take_bpf_row(harvest, process->threads[i]);
}

static void read_threads(struct harvest *harvest, struct task_entry *process, bool ran)
{
	/* Its threads' clocks are first read now, so what they did in this interval is unknown. */
	bool late = ran && !process->threads && !process->newborn;

	if (ran || !process->threads)
		task_entry_list_threads(process);
	for (size_t i = 0; i < process->thread_count; i++) {
		struct task_entry *thread = process->threads[i];
		uint64_t cpu_ns;

		thread->gone |= process->gone;
		if (late)
			thread->unclocked = 1;
		if (thread->reported)
			continue;
		if (ran && poll_clock(thread, &cpu_ns))
			read_task(harvest, thread, cpu_ns);
		else
			add_row(harvest, thread, idle_row(harvest, thread));
	}
}

static void read_process(struct harvest *harvest, struct task_entry *process)
{
	uint64_t cpu_ns;
	bool ran = poll_clock(process, &cpu_ns);

	if (process->reported)
		return;
	if (process->selected && !harvest->frame->threads) {
		if (ran)
			read_task(harvest, process, cpu_ns);
		else
			add_row(harvest, process, idle_row(harvest, process));
		return;
	}
	/* An exec or a change of user can bring a process into the selection. */
	if (ran) {
		note_run(harvest, process, cpu_ns);
		if (process->selected || !harvest->table->root || process->in_tree)
			process_table_refresh(harvest->table, process);
	}
	if (process->selected)
		read_threads(harvest, process, ran);
}

static void judge(struct harvest *harvest, struct task_entry *entry, struct row *row)
{
	if (entry->gone)
		use_counted_time(entry, row);
	else if (!entry->ended && (!check_threads(entry, row) ||
				   !task_counters_check_alive(entry->counters, entry, row)))
		budget_detach(harvest->budget, entry, STATUS_PENDING);
}

static void refresh_row(struct harvest *harvest, size_t index)
{
	struct task_entry *entry = harvest->entries[index];
	struct row **row = &harvest->frame->rows[index];

	/* An idle row is shared with earlier frames. */
	if (!(*row)->ran) {
		struct row *copy = row_copy(*row);

		row_unref(*row);
		*row = copy;
	}
	process_table_refresh(harvest->table, entry);
	if ((*row)->ran && !harvest->accounted)
		judge(harvest, entry, *row);
	task_entry_describe(entry, *row);
	entry->renamed = entry->new_owner = false;
}

static void read_details(struct harvest *harvest)
{
	struct frame *frame = harvest->frame;
	bool all = harvest->all_details || !harvest->focus || harvest->stale <= FEW_STALE ||
		   harvest->table->unsure || !harvest->budget->plan->inherit_thread;
	size_t visible[FOCUS_MAX];

	for (size_t i = 0; harvest->stale && i < frame->row_count; i++) {
		const struct task_entry *entry = harvest->entries[i];

		if (entry->stale &&
		    (all || (frame->rows[i]->ran && task_counters_missed_time(entry->counters))))
			refresh_row(harvest, i);
	}

	size_t count = all ? 0 : harvest->focus->find(frame, visible, harvest->focus->context);

	for (size_t i = 0; i < count; i++)
		if (harvest->entries[visible[i]]->stale)
			refresh_row(harvest, visible[i]);
}

/* After a second's sleep all of this is out of the caches, and the misses cost more than the work.
 */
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

void harvest_read(struct harvest *harvest)
{
	struct process_table *table = harvest->table;

	budget_clear(harvest->budget);
	harvest->budget->round++;
	for (size_t i = 0; i < table->count; i++) {
		prefetch_ahead(table, i);
		(harvest->accounted ? take_bpf_rows : read_process)(harvest, table->items[i]);
	}
	read_details(harvest);
	process_table_reread_dirty(table);
}

static void sweep_threads(struct descriptor_budget *budget, struct task_entry *process, bool all)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->thread_count; i++) {
		struct task_entry *thread = process->threads[i];

		if (all || thread->reported) {
			budget_release(budget, thread);
			task_entry_free(thread);
		} else {
			process->threads[kept++] = thread;
		}
	}
	process->thread_count = kept;
	if (all) {
		free(process->threads);
		process->threads = NULL;
	}
}

void harvest_release(struct descriptor_budget *budget, struct task_entry *process)
{
	sweep_threads(budget, process, true);
	budget_release(budget, process);
}

/* Returns whether any process is to be freed. */
static bool retire(struct harvest *harvest)
{
	bool any_gone = false;

	for (size_t i = 0; i < harvest->table->count; i++) {
		struct task_entry *process = harvest->table->items[i];
		bool last_row_given =
			process->ended &&
			(process->last_ran == harvest->budget->round || !process->selected);

		process->newborn = false;
		process->reported |= last_row_given;
		any_gone |= process->gone;
		if ((process->reported || !process->selected) &&
		    (process->counters || process->threads))
			harvest_release(harvest->budget, process);
		else if (process->threads)
			sweep_threads(harvest->budget, process, false);
	}
	return any_gone;
}

/* Whether the watch outlasts this refresh. A thread goes with its process. */
static bool stays(const struct harvest *harvest, const struct task_entry *entry)
{
	const struct task_entry *process =
		entry->tid ? process_table_find(harvest->table, entry->pid) : entry;

	return !entry->ended && process && !process->ended && process->selected;
}

void harvest_finish(struct harvest *harvest)
{
	for (size_t i = 0; i < harvest->frame->row_count; i++) {
		struct task_entry *entry = harvest->entries[i];
		struct row *row = harvest->frame->rows[i];
		bool read = entry->last_ran == harvest->budget->round;

		if (read) {
			task_entry_describe(entry, row);
			task_counters_account(entry->counters, row);
		}
		entry->newborn = false;
		entry->reported |= row->exited;
		if ((read || !entry->settled) && stays(harvest, entry))
			budget_offer(harvest->budget, entry);
	}
	if (retire(harvest))
		process_table_sweep(harvest->table);
	free(harvest->entries);
}

static void list_task(struct harvest *harvest, struct task_entry *entry)
{
	struct row *row = new_row(
		harvest, entry,
		MIN(budget_counters_of(harvest->budget, entry)->attachment.status, STATUS_PENDING));

	row->cpu_unknown = true;
	frame_add(harvest->frame, row);
}

void harvest_clear_totals(struct task_entry *const *entries, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (entries[i]->counters && task_counters_clear_totals(entries[i]->counters))
			task_entry_drop_idle(entries[i]);
		harvest_clear_totals(entries[i]->threads, entries[i]->thread_count);
	}
}

struct frame *harvest_list(struct process_table *table, struct descriptor_budget *budget,
			   const struct request *request)
{
	struct harvest started = harvest_start(table, budget, request, NULL), *harvest = &started;
	for (size_t i = 0; i < harvest->table->count; i++) {
		struct task_entry *process = harvest->table->items[i];

		if (!process->selected || process->ended)
			continue;
		if (!harvest->frame->threads)
			list_task(harvest, process);
		for (size_t t = 0; t < process->thread_count; t++)
			list_task(harvest, process->threads[t]);
	}
	frame_finish(harvest->frame);
	return harvest->frame;
}
