#include "pmtop/sources/fixed/one_task.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "sources/counters/attach.h"
#include "sources/counters/deltas.h"
#include "sources/counters/reconcile.h"

struct one_task {
	struct source source;
	struct task *task;
	unsigned generation;
	struct plan *plan;
	struct attach_result attachment;
	uint64_t read_at, cpu_ns;
};

static bool is_gone(const struct task *task)
{
	return !proc_is_running(task->pid, task->tid, task->start_ns);
}

static void attach(struct one_task *self)
{
	perf_counters_free(self->attachment.perf);
	self->attachment = attach_task(
		self->plan, &(struct attach_target){ self->task->pid, self->task->tid, .busy = true,
						     .descriptors = SIZE_MAX });
}

/* Before Linux 5.13, new threads don't inherit counters. */
static bool has_other_threads(const struct one_task *self)
{
	struct proc_stat stat;

	return self->attachment.perf && !self->task->tid && !self->plan->inherit_thread &&
	       !proc_stat(self->task->pid, 0, &stat) && stat.threads != self->attachment.threads;
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct one_task *self = (struct one_task *)source;
	const struct task *task = self->task;

	if (self->plan && request->generation == self->generation)
		return true;
	perf_counters_free(self->attachment.perf);
	plan_free(self->plan);
	self->generation = request->generation;
	self->plan =
		plan_new(request->set, &(struct probe_options){ .user_only = request->user_only });
	self->attachment = (struct attach_result){ .status = STATUS_PENDING };
	if (self->plan->descriptors)
		attach(self);
	return !is_gone(task) || error_fail(error, "the task has exited; choose another");
}

/* Whether the task's clock has gained far more than the counters saw, as after a setuid exec. */
static bool counters_stopped(struct one_task *self, uint64_t counted_ns)
{
	uint64_t before = self->cpu_ns, missed_ns;

	if (proc_cpu_time(self->task->pid, self->task->tid, &self->cpu_ns))
		self->cpu_ns = before;
	missed_ns = subtract_capped(self->cpu_ns, before + counted_ns);
	return before && missed_ns > counted_ns &&
	       reconcile_task_falls_short(counted_ns, missed_ns);
}

static struct frame *next(struct source *source)
{
	struct one_task *self = (struct one_task *)source;
	const struct attach_result *attachment = &self->attachment;
	struct frame *frame = frame_new(self->plan->layout);
	struct row *row = row_new(frame->layout, ROW_TASK, self->task, attachment->status);
	uint64_t now = clock_now();
	bool read =
		attachment->perf && perf_counters_read(attachment->perf, NULL, row, &row->cpu_ns);
	bool stopped = read && counters_stopped(self, row->cpu_ns);
	bool incomplete = has_other_threads(self);

	if (attachment->perf)
		deltas_mark(self->plan, row, read && !stopped ? STATUS_OK : STATUS_LOST,
			    incomplete ? CAVEAT_THREADS : attachment->caveat);
	if (incomplete || stopped)
		attach(self);
	row->ran = row->cpu_ns || stopped;
	row->cpu_unknown = !read || stopped;
	row->exited = !row->ran && is_gone(self->task);
	frame->total = row;
	frame->generation = self->generation;
	frame->multiplexing = self->plan->trials.multiplexing;
	frame->time_ns = clock_wall();
	frame->span_ns = MAX(now - self->read_at, 1);
	self->read_at = now;
	return frame;
}

static void begin(struct source *source)
{
	frame_unref(next(source));
}

static void destroy(struct source *source)
{
	struct one_task *self = (struct one_task *)source;

	perf_counters_free(self->attachment.perf);
	plan_free(self->plan);
	task_unref(self->task);
	free(self);
}

struct source *one_task_new(struct task *task)
{
	struct one_task *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){
		.configure = configure, .begin = begin, .next = next, .free = destroy
	};
	self->task = task_ref(task);
	return &self->source;
}
