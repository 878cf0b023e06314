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
	unsigned generation;
	struct plan *plan;
	struct target_parts parts;
	struct proc_events proc;
	struct descendants descendants; /* this and the reconciler are unused for CPUs */
	struct reconciler reconciler;
	struct uncore *uncore;
	struct frame_total total;
	uint64_t started, read_at;
	unsigned beginnings; /* in this run; -D makes a second */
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

static void read_cpu_time(pid_t pid, pid_t tid, struct tree_account *account)
{
	uint64_t cpu_ns;

	if (!proc_cpu_time(pid, tid, &cpu_ns))
		account->cpu_ns = cpu_ns;
}

/* Brings the kernel's account of the target's CPU time up to date. */
static void read_account(struct stat_source *self)
{
	const struct stat_target *target = &self->target;
	struct tree_account *account = &self->descendants.account;

	if (target->task) {
		account->running = 1;
		read_cpu_time(target->task->pid, target->task->tid, account);
	} else if (target->read_once) {
		struct child_usage usage = target->child->usage; /* all zeros until it is reaped */

		if (usage.cpu_ns || child_usage_so_far(target->child, &usage))
			*account = tree_account_of_run(&usage);
		else
			read_cpu_time(target->child->pid, 0, account);
	} else if (!target->cpus.count) {
		descendants_read(&self->descendants);
	}
}

static void start_reconciler(struct stat_source *self)
{
	reconcile_start(&self->reconciler, self->plan,
			stat_target_is_command(&self->target) ? self->target.child->pid : 0,
			&self->descendants.account);
}

static bool follow_tasks(struct stat_source *self, struct error *error)
{
	const struct stat_target *target = &self->target;

	if (target->cpus.count || target->read_once)
		return true;
	if (target->task)
		read_account(self);
	else if (!descendants_open(&self->descendants, target, error))
		return false;
	start_reconciler(self);
	return true;
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct stat_source *self = (struct stat_source *)source;

	if (self->plan && request->generation == self->generation)
		return true;
	self->generation = request->generation;
	detach(self);
	if (!self->plan) {
		self->plan =
			self->target.plan ? self->target.plan : make_plan(&self->target, request);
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
	return self->target.tasks.pid_count && !self->target.child && !self->target.task;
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
	bool read = part->attachment.perf &&
		    perf_counters_read(part->attachment.perf, NULL, row, &row->cpu_ns);
	bool on_cpus = self->target.cpus.count;

	for (size_t slot = 0; on_cpus && slot < row->slot_count; slot++)
		if (plan_counts(self->plan, slot) &&
		    layout->events[layout->slots[slot].event].some_cores)
			row->readings[slot].caveat = CAVEAT_ONE_CORE_TYPE;
	deltas_mark(self->plan, row,
		    read ? STATUS_OK : status_first(part->attachment.status, STATUS_LOST),
		    part->attachment.caveat);
	if (read && !on_cpus) {
		reconcile_interval(&self->reconciler, self->plan, row, &self->descendants.account);
		row->cpu_ns += self->reconciler.missed_ns;
	}
	row->cpu = part->cpu;
	row->ran = true;
	/* A CPU's counters are enabled while it is idle too. */
	row->cpu_unknown =
		!read || on_cpus || (!self->plan->descriptors && !self->target.read_once);
	row->cpu_ns = row->cpu_unknown ? 0 : row->cpu_ns;
	return row;
}

/* Before Linux 5.13, new threads don't inherit a single task's counters. */
static bool has_new_threads(const struct stat_source *self, const struct attach_result *attachment)
{
	const struct task *task = self->target.task;
	struct proc_stat stat;

	return attachment->perf && !task->tid && !self->plan->inherit_thread &&
	       !proc_stat(task->pid, 0, &stat) && stat.threads != attachment->threads;
}

/* A single task is attached again if its counters have missed work, as after a setuid exec. */
static void review_task(struct stat_source *self, struct row *row)
{
	struct attach_result *attachment = &self->parts.items[0].attachment;
	bool new_threads = has_new_threads(self, attachment);

	row->ran = row->cpu_ns;
	row->exited = !row->ran && stat_target_has_exited(&self->target);
	if (new_threads)
		deltas_mark(self->plan, row, STATUS_OK, CAVEAT_THREADS);
	if (!new_threads && !self->reconciler.detached)
		return;
	perf_counters_free(attachment->perf);
	*attachment = perf_counters_attach(self->plan, self->target.task, true, SIZE_MAX);
	read_account(self);
	start_reconciler(self);
}

static struct frame *read_counters(struct stat_source *self)
{
	const struct layout *layout = self->plan->layout;
	uint64_t since = self->read_at;

	self->read_at = clock_now();
	read_account(self);
	/* The interval lasts until the counters are read, unless there is nothing left to count. */
	if (!self->descendants.account.ended)
		self->read_at = clock_now();

	struct frame *frame = frame_new(self->plan->layout);
	struct row *machine = uncore_read(self->uncore);

	frame->generation = self->generation;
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
	if (self->target.task)
		review_task(self, frame->total);
	return frame;
}

static void begin(struct source *source)
{
	struct stat_source *self = (struct stat_source *)source;

	proc_events_begin(&self->proc);
	frame_total_clear(&self->total);
	if (self->target.read_once) {
		/* The command's counters wait for its exec, so they need no baseline. */
		read_account(self);
		start_reconciler(self);
		row_unref(uncore_read(self->uncore));
		self->read_at = clock_now();
	} else {
		frame_unref(read_counters(self));
	}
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
	const struct child *child = self->target.child;
	struct frame *frame = frame_total_summarize(&self->total, child ? child->status : 0);

	if (!child || !stat_target_is_command(&self->target))
		return frame;

	bool survivors = child->left_orphans && !self->target.read_once;

	frame->usage_caveat = reconcile_usage_caveat(&self->reconciler, survivors);
	if (self->beginnings == 1 && !self->target.no_inherit)
		reconcile_run(&self->reconciler, self->plan, frame->total, &child->usage,
			      survivors);
	if (self->beginnings == 1)
		proc_events_summarize(&self->proc, frame);
	return frame;
}

static void destroy(struct source *source)
{
	struct stat_source *self = (struct stat_source *)source;

	detach(self);
	uncore_free(self->uncore);
	if (!self->target.plan)
		plan_free(self->plan);
	task_unref(self->target.task);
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
	if (target->task)
		task_ref(target->task);
	self->reconciler.own[0] = self->reconciler.own[1] = -1;
	return &self->source;
}
