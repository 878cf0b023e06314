#include "sources/sampler/task_events.h"

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc_thread.h"

#define DESCRIPTORS_MAX 1024
#define SEARCH_SLICE 2048		  /* threads that one call looks at */
#define SEARCH_PAUSE_NS (200 * NS_PER_US) /* for each thread, between two rounds */

/*
 * The events add about 2 µs to a switch in a VM, and a third of that even while they are disabled.
 * So with shorter time slices than this they are closed, for several times as long as they are
 * open.
 */
#define SLICE_MIN_NS (20 * NS_PER_US)
#define BURST_NS (40 * NS_PER_MS)
#define RESTS_PER_BURST 5
#define REVIEW_NS (200 * NS_PER_MS)

static size_t threads_max(const struct task_events *self)
{
	return MAX(DESCRIPTORS_MAX / (self->cpus + 2), 8);
}

static int open_thread(struct task_events *self, pid_t tid)
{
	bool raced;

	return sampling_events_open_task(
		self->events, &(struct profile_task){ .pid = self->task.pid, .tid = tid },
		tid ? GROUP_ALONE : GROUP_THREADS, &raced);
}

static void find_running_threads(struct task_events *self)
{
	struct proc_stat stat;

	if (!self->unseen.count && clock_now() >= self->search_at) {
		free(self->unseen.items);
		proc_threads(self->task.pid, &self->unseen);
		self->search_at = clock_now() + self->unseen.count * SEARCH_PAUSE_NS;
	}
	for (int i = 0;
	     i < SEARCH_SLICE && self->unseen.count && self->chosen.count < threads_max(self);
	     i++) {
		pid_t tid = self->unseen.items[--self->unseen.count];

		if (!proc_stat(self->task.pid, tid, &stat) && stat.state == 'R' &&
		    !sampling_events_are_open_on(self->events, tid) && !open_thread(self, tid))
			APPEND(self->chosen.items, self->chosen.count, tid);
	}
}

/* Returns whether the time slices have been too short since the last call. */
static bool review_slices(struct task_events *self)
{
	struct pids all = { 0 };
	const struct pids *tids = self->by_thread ? &self->chosen : &all;
	uint64_t cpu_ns = 0, timeslices = 0;
	struct thread_totals totals;

	if (!self->by_thread)
		proc_threads(self->task.pid, &all);
	for (size_t i = 0; i < MIN(tids->count, threads_max(self)); i++) {
		if (!proc_thread_schedstat(self->task.pid, tids->items[i], &totals)) {
			cpu_ns += totals.cpu_ns;
			timeslices += totals.timeslices;
		}
	}
	free(all.items);

	bool are_short = cpu_ns > self->cpu_ns &&
			 cpu_ns - self->cpu_ns <
				 subtract_capped(timeslices, self->timeslices) * SLICE_MIN_NS;

	self->cpu_ns = cpu_ns;
	self->timeslices = timeslices;
	return are_short;
}

static int start_burst(struct task_events *self)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->chosen.count; i++)
		if (!open_thread(self, self->chosen.items[i]))
			self->chosen.items[kept++] = self->chosen.items[i];
	self->chosen.count = kept;
	self->rests = false;
	self->opened_at = clock_now();
	self->review_at = self->opened_at + BURST_NS;
	return self->by_thread ? 0 : open_thread(self, 0);
}

int task_events_open(struct task_events *self, size_t threads)
{
	self->by_thread = threads > threads_max(self) || !self->inherits;

	int result = start_burst(self);

	if (self->by_thread)
		find_running_threads(self);
	review_slices(self);
	return result;
}

void task_events_close(struct task_events *self)
{
	sampling_events_close(self->events, self->task.pid);
	free(self->chosen.items);
	free(self->unseen.items);
}

bool task_events_follow(struct task_events *self)
{
	uint64_t now = clock_now();

	if (self->by_thread && !self->rests)
		find_running_threads(self);
	if (now < self->review_at)
		return false;
	if (self->rests) {
		self->weight = 1 + RESTS_PER_BURST;
		start_burst(self);
		return true;
	}
	self->rests = review_slices(self);
	if (self->rests)
		sampling_events_close(self->events, self->task.pid);
	else
		self->weight = 1;
	self->review_at =
		now + (self->rests ? RESTS_PER_BURST * MIN(now - self->opened_at, 2 * BURST_NS)
				   : REVIEW_NS);
	return false;
}
