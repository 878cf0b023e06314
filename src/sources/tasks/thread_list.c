#include "pmtop/sources/tasks/thread_list.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"

struct thread_clock {
	pid_t tid;
	uint64_t start_ns, cpu_ns;
};

struct thread_list {
	struct source source;
	struct task *process;
	struct layout *layout;
	struct thread_clock *clocks; /* at the last reading, by id */
	size_t count;
	uint64_t read_at; /* since boot */
};

static int compare_clocks(const void *a, const void *b)
{
	return COMPARE(((const struct thread_clock *)a)->tid,
		       ((const struct thread_clock *)b)->tid);
}

static struct row *make_row(const struct thread_list *self, const struct thread_clock *clock,
			    const struct proc_stat *stat)
{
	const struct thread_clock *before = self->count ? bsearch(clock, self->clocks, self->count,
								  sizeof(*clock), compare_clocks)
							: NULL;
	struct task *task = task_new(&(struct task){ .pid = self->process->pid,
						     .tid = clock->tid,
						     .start_ns = clock->start_ns,
						     .command = stat->name });
	struct row *row = row_new(self->layout, ROW_TASK, task, STATUS_OK);
	bool known = before && before->start_ns == clock->start_ns;

	task_unref(task);
	row->state = stat->state;
	row->cpu_ns = subtract_capped(clock->cpu_ns, known ? before->cpu_ns : 0);
	row->cpu_unknown = !known && clock->start_ns < proc_round_start(self->read_at);
	row->ran = row->cpu_ns;
	return row;
}

static struct frame *next(struct source *source)
{
	struct thread_list *self = (struct thread_list *)source;
	const struct task *process = self->process;
	struct frame *frame = frame_new(self->layout);
	uint64_t now = clock_since_boot();
	struct thread_clock *clocks = NULL;
	struct pids tids = { 0 };
	size_t count = 0;

	if (proc_is_running(process->pid, process->tid, process->start_ns))
		proc_threads(process->pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		struct thread_clock clock = { .tid = tids.items[i] };
		struct proc_stat stat;

		if (proc_stat(process->pid, clock.tid, &stat) ||
		    proc_cpu_time(process->pid, clock.tid, &clock.cpu_ns))
			continue;
		clock.start_ns = stat.start_ns;
		frame_add(frame, make_row(self, &clock, &stat));
		APPEND(clocks, count, clock);
	}
	free(tids.items);
	free(self->clocks);
	self->clocks = clocks;
	self->count = count;
	frame->threads = true;
	frame->time_ns = clock_wall();
	frame->span_ns = MAX(now - self->read_at, 1);
	frame_finish(frame);
	self->read_at = now;
	return frame;
}

static void begin(struct source *source)
{
	frame_unref(next(source));
}

static void destroy(struct source *source)
{
	struct thread_list *self = (struct thread_list *)source;

	task_unref(self->process);
	layout_unref(self->layout);
	free(self->clocks);
	free(self);
}

struct source *thread_list_new(struct task *process)
{
	struct thread_list *self = xcalloc(1, sizeof(*self));
	struct eventset *none = eventset_new("threads");

	self->source = (struct source){ .begin = begin, .next = next, .free = destroy };
	self->process = task_ref(process);
	self->layout = layout_new(none);
	eventset_unref(none);
	return &self->source;
}
