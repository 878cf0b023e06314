#include "pmtop/sources/fixed/stat_source.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/model/total.h"
#include "sources/counters/deltas.h"
#include "sources/counters/reconcile.h"
#include "sources/counters/uncore.h"
#include "sources/fixed/descendants.h"
#include "sources/fixed/proc_events.h"

#define EXIT_POLL_NS (50 * NS_PER_MS)

struct stat_source {
	struct source source;
	struct stat_target target;
	struct plan *plan;
	struct target_parts parts;
	struct proc_events proc;
	struct descendants descendants; /* this and the reconciler are unused for CPUs */
	struct reconciler reconciler;
	struct uncore *uncore;
	struct frame_total total;
	uint64_t started, read_at;
	unsigned beginnings; /* in this run */
};

static void detach(struct stat_source *self)
{
	frame_total_clear(&self->total);
	target_parts_free(&self->parts);
	proc_events_close(&self->proc);
	descendants_close(&self->descendants);
	reconcile_end(&self->reconciler);
}

static struct plan *make_plan(const struct stat_target *target, const struct request *request)
{
	struct cpu_list online = cpu_list_online();
	bool some_cpus =
		target->by_cpu || (target->cpus.count && target->cpus.count < online.count);

	free(online.items);
	return plan_new(request->set,
			&(struct probe_options){ .user_only = request->user_only,
						 .machine = target->cpus.count,
						 .cpus = some_cpus ? &target->cpus : NULL });
}

static bool follow_tasks(struct stat_source *self, struct error *error)
{
	const struct stat_target *target = &self->target;

	if (target->cpus.count)
		return true;
	if (!descendants_open(&self->descendants, target, error))
		return false;
	reconcile_start(&self->reconciler, self->plan,
			stat_target_is_command(target) ? target->child->pid : 0,
			&self->descendants.account);
	return true;
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct stat_source *self = (struct stat_source *)source;

	detach(self);
	if (!self->plan) {
		self->plan = make_plan(&self->target, request);
		self->uncore = uncore_new(self->plan);
	}
	self->beginnings = 0;
	if (!target_parts_open(&self->parts, &self->target, self->plan, error))
		return false;
	return follow_tasks(self, error) &&
	       proc_events_open(&self->proc, &self->target, self->plan->layout, error);
}

static bool waits_for_exit(const struct stat_source *self)
{
	return self->target.tasks.pid_count && !self->target.child;
}

static uint64_t work(struct source *source, uint64_t deadline)
{
	struct stat_source *self = (struct stat_source *)source;
	uint64_t events_due = proc_events_work(&self->proc, deadline),
		 accounts_due = descendants_work(&self->descendants);
	uint64_t again = MIN(events_due, accounts_due);

	return waits_for_exit(self) ? MIN(again, clock_now() + EXIT_POLL_NS) : again;
}

static bool is_due_now(struct source *source)
{
	struct stat_source *self = (struct stat_source *)source;

	return waits_for_exit(self) && stat_target_has_exited(&self->target);
}

static struct row *read_part(struct stat_source *self, const struct target_part *part)
{
	const struct layout *layout = self->plan->layout;
	struct row *row = row_new(layout, part->cpu < 0 ? ROW_SUM : ROW_CPU, part->name, STATUS_OK);
	bool read = perf_counters_read(part->counters, NULL, row, &row->cpu_ns),
	     on_cpus = self->target.cpus.count;

	for (size_t slot = 0; on_cpus && slot < row->slot_count; slot++)
		if (plan_counts(self->plan, slot) &&
		    layout->events[layout->slots[slot].event].some_cores)
			row->readings[slot].caveat = CAVEAT_ONE_CORE_TYPE;
	deltas_mark(self->plan, row, read ? STATUS_OK : STATUS_LOST, part->caveat);
	if (read && !on_cpus) {
		reconcile_interval(&self->reconciler, self->plan, row, &self->descendants.account);
		row->cpu_ns += self->reconciler.missed_ns;
	}
	row->cpu = part->cpu;
	row->ran = true;
	/* A CPU's counters are enabled while it is idle too. */
	row->cpu_unknown = !read || on_cpus || !self->plan->descriptors;
	row->cpu_ns = row->cpu_unknown ? 0 : row->cpu_ns;
	return row;
}

static struct frame *read_counters(struct stat_source *self)
{
	const struct layout *layout = self->plan->layout;
	uint64_t since = self->read_at;

	self->read_at = clock_now();
	if (!self->target.cpus.count)
		descendants_read(&self->descendants);
	/* The interval lasts until the counters are read, unless there is nothing left to count. */
	if (!self->descendants.account.ended)
		self->read_at = clock_now();

	struct frame *frame = frame_new(self->plan->layout);
	struct row *machine = uncore_read(self->uncore);

	frame->multiplexing = self->plan->trials.multiplexing;
	frame->time_ns = clock_wall();
	frame->span_ns = MAX(self->read_at - since, 1);
	frame->elapsed_ns = MAX(self->read_at - self->started, 1);
	for (size_t i = 0; i < self->parts.count; i++)
		frame_add_part(frame, read_part(self, &self->parts.items[i]));
	for (size_t i = 0; i < layout->set->event_count; i++)
		if (layout->events[i].machine_wide)
			row_copy_slot(frame->total, machine, layout->events[i].slot);
	row_unref(machine);
	return frame;
}

static void begin(struct source *source)
{
	struct stat_source *self = (struct stat_source *)source;

	proc_events_begin(&self->proc);
	frame_total_clear(&self->total);
	frame_unref(read_counters(self));
	self->started = self->read_at;
	self->beginnings++;
}

static struct frame *next(struct source *source)
{
	struct stat_source *self = (struct stat_source *)source;
	struct frame *frame = read_counters(self);

	proc_events_next(&self->proc, frame);
	for (size_t i = 0; i < frame->parts.count; i++)
		row_carry_totals(frame->parts.items[i],
				 self->total.head ? self->total.parts[i].row : NULL);
	frame_total_add(&self->total, frame);
	return frame;
}

static struct frame *summarize(struct source *source)
{
	struct stat_source *self = (struct stat_source *)source;
	struct frame *frame = frame_total_summarize(
		&self->total, self->target.child ? self->target.child->status : 0);

	if (!stat_target_is_command(&self->target))
		return frame;

	bool survivors = self->target.child->left_orphans;

	frame->usage_caveat = reconcile_usage_caveat(&self->reconciler, survivors);
	if (self->beginnings == 1 && !self->target.no_inherit)
		reconcile_run(&self->reconciler, self->plan, frame->total,
			      &self->target.child->usage, survivors);
	if (self->beginnings == 1)
		proc_events_summarize(&self->proc, frame);
	return frame;
}

static void destroy(struct source *source)
{
	struct stat_source *self = (struct stat_source *)source;

	detach(self);
	uncore_free(self->uncore);
	plan_free(self->plan);
	free(self);
}

struct source *stat_source_new(const struct stat_target *target)
{
	struct stat_source *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ .configure = configure,
					.work = work,
					.begin = begin,
					.next = next,
					.free = destroy,
					.summarize = summarize,
					.is_due_now = is_due_now,
					.has_totals = true };
	self->target = *target;
	self->reconciler.own[0] = self->reconciler.own[1] = -1;
	return &self->source;
}
