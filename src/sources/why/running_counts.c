#include "sources/why/running_counts.h"

#include "pmtop/base/hash.h"
#include "pmtop/events/pmu/plan.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"
#include "pmtop/model/total.h"
#include "pmtop/sources/fixed/one_task.h"

/* Opening and closing these takes some tens of milliseconds. */
#define DESCRIPTORS_MAX 2048

/* Of those that are counted now, and of all whose counts are kept. */
#define COUNTED_MAX 32
#define PROCESSES_MAX 1024

#define INTERVAL_MIN_NS (100 * NS_PER_MS)

/* Counters come off a process that has not been found running for this long. */
#define IDLE_NS (10 * NS_PER_S)

/*
 * Counters are saved and restored at each context switch. They would slow a process whose time
 * slices are shorter than this, and its counts would be largely of that.
 */
#define SLICE_MIN_NS (20 * NS_PER_US)

struct counted_process {
	pid_t pid;
	struct task *task;     /* NULL if it can't be counted */
	struct source *source; /* NULL unless it is counted now */
	size_t descriptors;
	uint64_t seen_at, attached_at, read_at;
	bool slices_checked;
	struct thread_totals at_start;
	struct past_interval {
		struct frame *frame;
		uint64_t end;
	} * intervals;
	size_t interval_count;
	UT_hash_handle hh;
};

struct running_counts {
	struct request request;
	struct layout *layout;
	struct plan *plan; /* NULL if there is no PMU */
	bool has_counters;
	struct counted_process *processes;
	size_t counted, descriptors;
	uint64_t reviewed_at;
};

static bool has_pmu(void)
{
	struct pmus pmus;

	pmus_read(&pmus);

	bool has = pmus.cores;

	pmus_free(&pmus);
	return has;
}

struct running_counts *running_counts_new(const struct request *request)
{
	struct running_counts *self = xcalloc(1, sizeof(*self));

	self->request.set = eventset_ref(request->set);
	self->request.user_only = request->user_only;
	if (!has_pmu()) {
		self->layout = layout_provisional(request->set);
		return self;
	}
	self->plan =
		plan_new(request->set, &(struct probe_options){ .user_only = request->user_only });
	self->layout = layout_ref(self->plan->layout);
	for (size_t i = 0; i < request->set->event_count; i++)
		self->has_counters |= self->layout->events[i].hardware &&
				      self->layout->events[i].status == STATUS_OK;
	return self;
}

static void forget_before(struct counted_process *process, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->interval_count; i++)
		if (process->intervals[i].end > time)
			process->intervals[kept++] = process->intervals[i];
		else
			frame_unref(process->intervals[i].frame);
	process->interval_count = kept;
}

static void end_interval(struct counted_process *process)
{
	struct frame *frame = process->source->next(process->source);

	process->read_at = clock_now();
	APPEND(process->intervals, process->interval_count,
	       (struct past_interval){ frame, process->read_at });
}

static void detach(struct running_counts *self, struct counted_process *process)
{
	if (!process->source)
		return;
	process->source->free(process->source);
	process->source = NULL;
	self->counted--;
	self->descriptors -= process->descriptors;
}

static void drop(struct running_counts *self, struct counted_process *process)
{
	HASH_DEL(self->processes, process); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	detach(self, process);
	forget_before(process, UINT64_MAX);
	task_unref(process->task);
	free(process->intervals);
	free(process);
}

void running_counts_free(struct running_counts *self)
{
	if (!self)
		return;
	while (self->processes)
		drop(self, self->processes); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	plan_free(self->plan);
	layout_unref(self->layout);
	eventset_unref(self->request.set);
	free(self);
}

struct layout *running_counts_layout(const struct running_counts *self)
{
	return self->layout;
}

/* Of the threads that it has now. */
static struct thread_totals read_slices(pid_t pid)
{
	struct thread_totals sum = { 0 }, one;
	struct pids tids = { 0 };

	proc_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		if (proc_thread_schedstat(pid, tids.items[i], &one))
			continue;
		sum.cpu_ns += one.cpu_ns;
		sum.timeslices += one.timeslices;
	}
	free(tids.items);
	return sum;
}

static bool switches_too_often(const struct counted_process *process)
{
	struct thread_totals now = read_slices(process->pid);

	return now.cpu_ns > process->at_start.cpu_ns &&
	       now.cpu_ns - process->at_start.cpu_ns <
		       subtract_capped(now.timeslices, process->at_start.timeslices) * SLICE_MIN_NS;
}

static void review(struct running_counts *self, struct counted_process *process, uint64_t now)
{
	if (now >= process->seen_at + IDLE_NS ||
	    !proc_is_running(process->pid, 0, process->task->start_ns)) {
		end_interval(process);
		detach(self, process);
	} else if (!process->slices_checked && now >= process->attached_at + INTERVAL_MIN_NS) {
		process->slices_checked = true;
		if (switches_too_often(process)) {
			detach(self, process);
			forget_before(process, UINT64_MAX);
		}
	}
}

static void review_all(struct running_counts *self)
{
	struct counted_process *process, *next;
	uint64_t now = clock_now();

	if (now < self->reviewed_at + INTERVAL_MIN_NS)
		return;
	self->reviewed_at = now;
	HASH_ITER(hh, self->processes, process, next)
		if (process->source)
			review(self, process, now);
		else if (HASH_COUNT(self->processes) > PROCESSES_MAX)
			drop(self, process);
}

static struct counted_process *find_process(const struct running_counts *self, pid_t pid)
{
	struct counted_process *process;

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash */
	HASH_FIND_INT(self->processes, &pid, process);
	return process;
}

static void attach(struct running_counts *self, struct counted_process *process)
{
	struct proc_stat stat;
	struct error error;

	process->attached_at = clock_now();
	if (proc_stat(process->pid, 0, &stat))
		return;
	process->descriptors = stat.threads * self->plan->descriptors;
	if (self->descriptors + process->descriptors > DESCRIPTORS_MAX)
		return;
	if (process->task && process->task->start_ns != stat.start_ns)
		forget_before(process, UINT64_MAX);
	task_unref(process->task);
	process->task = task_new(&(struct task){ .pid = process->pid,
						 .uid = stat.owner,
						 .start_ns = stat.start_ns,
						 .command = stat.name });
	process->source = one_task_new_planned(process->task, self->plan);
	self->counted++;
	self->descriptors += process->descriptors;
	if (!process->source->configure(process->source, &self->request, &error)) {
		detach(self, process);
		return;
	}
	process->source->begin(process->source);
	process->at_start = read_slices(process->pid);
	process->slices_checked = false;
	process->read_at = 0;
}

void running_counts_watch(struct running_counts *self, pid_t pid)
{
	struct counted_process *process;

	if (!self->has_counters)
		return;
	review_all(self);
	process = find_process(self, pid);
	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(self->processes, pid, process);
	}
	process->seen_at = clock_now();
	if (!process->source && self->counted < COUNTED_MAX &&
	    (!process->attached_at || process->seen_at >= process->attached_at + IDLE_NS))
		attach(self, process);
}

struct row *running_counts_read(struct running_counts *self, pid_t pid, uint64_t since)
{
	struct counted_process *process;
	struct frame_total total = { 0 };

	review_all(self);
	process = find_process(self, pid);
	if (!process)
		return NULL;
	if (process->source && clock_now() >= process->read_at + INTERVAL_MIN_NS)
		end_interval(process);
	forget_before(process, since);
	if (!process->interval_count)
		return NULL;
	for (size_t i = 0; i < process->interval_count; i++)
		frame_total_add(&total, process->intervals[i].frame);

	struct frame *sum = frame_total_summarize(&total, 0);
	struct row *row = row_ref(sum->total);

	frame_unref(sum);
	frame_total_clear(&total);
	return row;
}
