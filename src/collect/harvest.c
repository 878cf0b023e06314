#include "pmtop/collect/harvest.h"

#include <errno.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/sys/clock.h"

/* With no more stale rows than this, finding the visible ones would save nothing. */
#define FEW_STALE 64

static size_t see_nothing(UNUSED struct snapshot *snapshot, UNUSED size_t *rows,
			  UNUSED void *context)
{
	return 0;
}

const struct focus focus_nothing = { see_nothing, NULL };

struct harvest harvest_start(struct census *census, struct budget *budget,
			     const struct request *request, const struct focus *focus)
{
	struct snapshot *snapshot = snapshot_new(budget->plan->layout);

	snapshot->multiplexing = budget->plan->trials.multiplexing;
	snapshot->generation = request->generation;
	snapshot->threads = request->threads;
	snapshot->time_ns = clock_wall();
	snapshot->boot_ns = clock_boot();
	snapshot->load = census->machine.load;
	return (struct harvest){ .census = census,
				 .budget = budget,
				 .snapshot = snapshot,
				 .all_details = request->all_details,
				 .focus = focus };
}

static void add_row(struct harvest *harvest, struct watch *watch, struct row *row)
{
	size_t count = harvest->snapshot->row_count;

	APPEND(harvest->watches, count, watch);
	snapshot_add(harvest->snapshot, row);
	harvest->stale += watch->stale;
}

static struct row *new_row(const struct harvest *harvest, const struct watch *watch,
			   enum status status)
{
	struct row *row = row_new(harvest->snapshot->layout, ROW_TASK, watch->task, status);

	watch_describe(watch, row);
	return row;
}

static struct row *idle_row(struct harvest *harvest, struct watch *watch)
{
	if (!watch->idle) {
		struct meter *meter = budget_meter(harvest->budget, watch);

		watch->idle = new_row(harvest, watch, STATUS_IDLE);
		meter_account(meter, watch->idle);
	}
	return row_ref(watch->idle);
}

/* Reads the task's CPU clock. Returns false if it has surely not run. */
static bool poll_clock(struct watch *watch, uint64_t *cpu_ns)
{
	int result = watch->gone ? -ESRCH : proc_cpu_time(watch->pid, watch->tid, cpu_ns);

	if (!result && *cpu_ns == watch->cpu_ns && !watch->newborn && !watch->unclocked)
		return watch->ended && !watch->reported;
	/* A clock that has gone back is another task's. */
	if (result == -ESRCH || (!result && *cpu_ns < watch->cpu_ns)) {
		watch->gone = true;
		watch_refresh(watch);
	}
	if (result && !watch->gone)
		watch->unclocked = 2;
	if (result || watch->gone)
		*cpu_ns = watch->cpu_ns;
	return true;
}

static void note_run(struct harvest *harvest, struct watch *watch, uint64_t cpu_ns)
{
	watch->last_used_ns = cpu_ns - watch->cpu_ns;
	watch->last_ran = harvest->budget->round;
	watch->cpu_ns = cpu_ns;
	watch->stale = !watch->gone;
	if (watch->unclocked)
		watch->unclocked--;
	watch_drop_idle(watch);
}

/* The clock went with the task, so only its counters know its last CPU time. */
static void use_counted_time(const struct watch *watch, struct row *row)
{
	row->cpu_ns = watch->meter->seen_ns;
	row->cpu_unknown = !watch->meter->attachment.counters;
}

/* Before Linux 5.13 new threads inherit nothing, so a changed process is attached afresh. */
static bool check_threads(const struct watch *watch, struct row *row)
{
	if (watch->tid || watch->meter->plan->inherit_thread ||
	    !watch->meter->attachment.counters ||
	    (watch->details.threads == watch->meter->attachment.threads &&
	     !meter_suspicious(watch->meter)))
		return true;
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (row->readings[slot].status == STATUS_OK)
			row->readings[slot].caveat = CAVEAT_THREADS;
	return false;
}

static void read_task(struct harvest *harvest, struct watch *watch, uint64_t cpu_ns)
{
	struct meter *meter = budget_meter(harvest->budget, watch);
	struct row *row = new_row(harvest, watch, STATUS_OK);

	row->ran = true;
	row->cpu_ns = cpu_ns - watch->cpu_ns;
	row->cpu_unknown = watch->unclocked;
	if (watch->unclocked)
		meter_drop_fallback(meter);
	if (!meter_read(meter, watch, cpu_ns, row))
		budget_detach(harvest->budget, watch, STATUS_LOST);
	if (watch->gone)
		use_counted_time(watch, row);
	note_run(harvest, watch, cpu_ns);
	row->stale = watch->stale;
	add_row(harvest, watch, row);
}

static void take_credit(struct harvest *harvest, struct watch *watch)
{
	struct row *row = watch->credit;

	watch->credit = NULL;
	watch->unclocked = 0;
	if (!row && !harvest->credit_failed && !watch->ended) {
		add_row(harvest, watch, idle_row(harvest, watch));
		return;
	}
	if (!row) {
		row = new_row(harvest, watch, harvest->credit_failed ? STATUS_LOST : STATUS_IDLE);
		row->cpu_unknown = harvest->credit_failed;
	}
	budget_meter(harvest->budget, watch);
	note_run(harvest, watch, watch->cpu_ns + row->cpu_ns);
	watch_describe(watch, row);
	add_row(harvest, watch, row);
}

static void take_credits(struct harvest *harvest, struct watch *process)
{
	if (process->reported)
		return;
	if (!harvest->snapshot->threads) {
		take_credit(harvest, process);
		return;
	}
	if (process->threads_credited)
		census_refresh(harvest->census, process);
	if (!process->threads)
		watch_list_threads(process);
	process->threads_credited = false;
	process->last_ran = harvest->budget->round;
	for (size_t i = 0; i < process->thread_count; i++)
		take_credit(harvest, process->threads[i]);
}

static void read_threads(struct harvest *harvest, struct watch *process, bool ran)
{
	/* Its threads' clocks are first read now, so what they did in this interval is unknown. */
	bool late = ran && !process->threads && !process->newborn;

	if (ran || !process->threads)
		watch_list_threads(process);
	for (size_t i = 0; i < process->thread_count; i++) {
		struct watch *thread = process->threads[i];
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

static void read_process(struct harvest *harvest, struct watch *process)
{
	uint64_t cpu_ns;
	bool ran = poll_clock(process, &cpu_ns);

	if (process->reported)
		return;
	if (process->selected && !harvest->snapshot->threads) {
		if (ran)
			read_task(harvest, process, cpu_ns);
		else
			add_row(harvest, process, idle_row(harvest, process));
		return;
	}
	/* An exec or a change of user can bring a process into the selection. */
	if (ran) {
		note_run(harvest, process, cpu_ns);
		if (process->selected || !harvest->census->root || process->in_tree)
			census_refresh(harvest->census, process);
	}
	if (process->selected)
		read_threads(harvest, process, ran);
}

static void judge(struct harvest *harvest, struct watch *watch, struct row *row)
{
	if (watch->gone)
		use_counted_time(watch, row);
	else if (!watch->ended &&
		 (!check_threads(watch, row) || !meter_judge(watch->meter, watch, row)))
		budget_detach(harvest->budget, watch, STATUS_PENDING);
}

static void refresh_row(struct harvest *harvest, size_t index)
{
	struct watch *watch = harvest->watches[index];
	struct row **row = &harvest->snapshot->rows[index];

	/* An idle row is shared with earlier snapshots. */
	if (!(*row)->ran) {
		struct row *copy = row_copy(*row);

		row_unref(*row);
		*row = copy;
	}
	census_refresh(harvest->census, watch);
	if ((*row)->ran && !harvest->credited)
		judge(harvest, watch, *row);
	watch_describe(watch, *row);
	watch->renamed = watch->new_owner = false;
}

static void read_details(struct harvest *harvest)
{
	struct snapshot *snapshot = harvest->snapshot;
	bool all = harvest->all_details || !harvest->focus || harvest->stale <= FEW_STALE ||
		   harvest->census->unsure || !harvest->budget->plan->inherit_thread;
	size_t visible[FOCUS_MAX];

	for (size_t i = 0; harvest->stale && i < snapshot->row_count; i++) {
		const struct watch *watch = harvest->watches[i];

		if (watch->stale &&
		    (all || (snapshot->rows[i]->ran && meter_suspicious(watch->meter))))
			refresh_row(harvest, i);
	}

	size_t count = all ? 0 : harvest->focus->find(snapshot, visible, harvest->focus->context);

	for (size_t i = 0; i < count; i++)
		if (harvest->watches[visible[i]]->stale)
			refresh_row(harvest, visible[i]);
}

/* After a second's sleep all of this is out of the caches, and the misses cost more than the work.
 */
static void prefetch_ahead(const struct census *census, size_t index)
{
	const size_t far = 8, near = 4;

	if (index + far >= census->count)
		return;

	const struct watch *soon = census->items[index + near];

	__builtin_prefetch(census->items[index + far]);
	__builtin_prefetch(&census->items[index + far]->meter);
	__builtin_prefetch(soon->idle ? (const void *)soon->idle : soon->meter, 1);
	__builtin_prefetch(soon->idle ? (const void *)soon->idle->readings : soon->task, 1);
}

void harvest_read(struct harvest *harvest)
{
	struct census *census = harvest->census;

	budget_clear(harvest->budget);
	harvest->budget->round++;
	for (size_t i = 0; i < census->count; i++) {
		prefetch_ahead(census, i);
		(harvest->credited ? take_credits : read_process)(harvest, census->items[i]);
	}
	read_details(harvest);
	census_settle(census);
}

static void sweep_threads(struct budget *budget, struct watch *process, bool all)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->thread_count; i++) {
		struct watch *thread = process->threads[i];

		if (all || thread->reported) {
			budget_release(budget, thread);
			watch_free(thread);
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

void harvest_release(struct budget *budget, struct watch *process)
{
	sweep_threads(budget, process, true);
	budget_release(budget, process);
}

/* Returns whether any process is to be freed. */
static bool retire(struct harvest *harvest)
{
	bool any_gone = false;

	for (size_t i = 0; i < harvest->census->count; i++) {
		struct watch *process = harvest->census->items[i];
		bool last_row_given =
			process->ended &&
			(process->last_ran == harvest->budget->round || !process->selected);

		process->newborn = false;
		process->reported |= last_row_given;
		any_gone |= process->gone;
		if ((process->reported || !process->selected) &&
		    (process->meter || process->threads))
			harvest_release(harvest->budget, process);
		else if (process->threads)
			sweep_threads(harvest->budget, process, false);
	}
	return any_gone;
}

/* Whether the watch outlasts this refresh. A thread goes with its process. */
static bool stays(const struct harvest *harvest, const struct watch *watch)
{
	const struct watch *process = watch->tid ? census_find(harvest->census, watch->pid) : watch;

	return !watch->ended && process && !process->ended && process->selected;
}

void harvest_finish(struct harvest *harvest)
{
	for (size_t i = 0; i < harvest->snapshot->row_count; i++) {
		struct watch *watch = harvest->watches[i];
		struct row *row = harvest->snapshot->rows[i];
		bool read = watch->last_ran == harvest->budget->round;

		if (read) {
			watch_describe(watch, row);
			meter_account(watch->meter, row);
		}
		watch->newborn = false;
		watch->reported |= row->exited;
		if ((read || !watch->settled) && stays(harvest, watch))
			budget_offer(harvest->budget, watch);
	}
	if (retire(harvest))
		census_sweep(harvest->census);
	free(harvest->watches);
}

static void list_task(struct harvest *harvest, struct watch *watch)
{
	struct row *row = new_row(
		harvest, watch,
		MIN(budget_meter(harvest->budget, watch)->attachment.status, STATUS_PENDING));

	row->cpu_unknown = true;
	snapshot_add(harvest->snapshot, row);
}

void harvest_clear_totals(struct watch *const *watches, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (watches[i]->meter && meter_clear_totals(watches[i]->meter))
			watch_drop_idle(watches[i]);
		harvest_clear_totals(watches[i]->threads, watches[i]->thread_count);
	}
}

struct snapshot *harvest_list(struct census *census, struct budget *budget,
			      const struct request *request)
{
	struct harvest started = harvest_start(census, budget, request, NULL), *harvest = &started;
	for (size_t i = 0; i < harvest->census->count; i++) {
		struct watch *process = harvest->census->items[i];

		if (!process->selected || process->ended)
			continue;
		if (!harvest->snapshot->threads)
			list_task(harvest, process);
		for (size_t t = 0; t < process->thread_count; t++)
			list_task(harvest, process->threads[t]);
	}
	snapshot_finish(harvest->snapshot);
	return harvest->snapshot;
}
