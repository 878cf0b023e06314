#include "sources/why/runnable.h"

/* An idle process runs for less than this part of the time. */
#define HOUSEKEEPING_SHARE 0.02

/* The root of a chain is said to wait for a CPU only if it does so this many times as long. */
#define QUEUED_TO_RUNNING 3

bool runnable_is_housekeeping(const struct watched_thread *thread)
{
	const struct thread_times *times = &thread->times;
	const struct watched_process *process = thread->process;
	uint64_t running = recent_sum(&times->running), watched = recent_sum(&times->watched);

	if (process->is_whole_target || !process->is_target) {
		running = MAX(running, recent_sum(&process->running));
		watched = MAX(watched, recent_sum(&process->watched));
	}
	return (double)running < HOUSEKEEPING_SHARE * (double)watched &&
	       recent_sum(&times->queued) <= recent_sum(&times->watched) / 2;
}

static unsigned gaps_of(const struct hottest_stack *hottest, unsigned sampling_gaps)
{
	/* No setting of perf_event_paranoid would show a process that may not be traced. */
	if (hottest->is_withheld && sampling_gaps != WHY_GAP_OTHER_USER)
		return WHY_GAP_PTRACE;
	return sampling_gaps | (hottest->lacks_kernel ? WHY_GAP_KERNEL : 0) |
	       (hottest->lacks_symbols ? WHY_GAP_TOO_SHORT : 0);
}

void runnable_add_hottest(struct watch *watch, struct why_step *step, uint64_t since)
{
	const struct task *task = step->task;
	const struct watched_process *process = watched_find_process(watch, task->pid);

	/* Its PID has been passed on, and the samples and counts are another's. */
	if (process && task->start_ns && process->start_ns > task->start_ns)
		return;

	struct hottest_stack hottest =
		task_stacks_hottest(watch->stacks, task->pid, task->tid, since);

	call_stack_unref(step->stack);
	step->stack = hottest.stack;
	step->stack_share = hottest.share;
	step->gaps |= gaps_of(&hottest, process ? process->sampling_gaps : 0);
	if (step->kind == WHY_RUNNING)
		step->counts = running_counts_read(watch->counts, task->pid, since);
}

void runnable_set_queued(struct why_step *step, const struct watched_thread *thread,
			 enum why_kind kind)
{
	const struct why_step *known = kind == WHY_THROTTLED ? &thread->throttle : &thread->queue;

	step->kind = kind;
	step->on = known->on;
	xreplace(&step->object, known->object);
	step->quota_us = known->quota_us;
	step->period_us = known->period_us;
	step->gaps |= known->gaps;
}

void runnable_add_neighbour(struct watch *watch, struct finding *finding,
			    const struct watched_thread *thread, uint64_t since)
{
	if (!thread->neighbour.ns || !thread->neighbour_step.task ||
	    thread->neighbour_step.task->tid != thread->neighbour.tid)
		return;

	struct why_step step = why_step_copy(&thread->neighbour_step);

	step.link = WHY_LINK_NEIGHBOUR;
	step.kind = WHY_RUNNING;
	runnable_add_hottest(watch, &step, since);
	APPEND(finding->chain, finding->chain_length, step);
}

void runnable_end_chain(struct watch *watch, struct finding *finding, uint64_t since)
{
	struct why_step *step = &finding->chain[finding->chain_length - 1];
	const struct watched_thread *thread = watched_find(watch, step->task);

	if (thread) {
		uint64_t running = recent_sum(&thread->times.running);
		uint64_t throttled = recent_sum(&thread->times.throttled);

		if (throttled > running)
			runnable_set_queued(step, thread, WHY_THROTTLED);
		else if (recent_sum(&thread->times.queued) > QUEUED_TO_RUNNING * running &&
			 thread->queue.kind)
			runnable_set_queued(step, thread, WHY_QUEUED);
	}
	runnable_add_hottest(watch, step, since);
	if (thread && step->kind == WHY_QUEUED)
		runnable_add_neighbour(watch, finding, thread, since);
}
