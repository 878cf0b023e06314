#include "sources/sampler/missed_waits.h"

#include <errno.h>

#include "pmtop/linux/clock.h"
#include "pmtop/linux/helper.h"
#include "pmtop/linux/kernel_stack.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/proc_thread.h"
#include "sources/sampler/profile_target.h"

#define LOOK_NS (5 * NS_PER_MS)
#define LOOK_COST_FACTOR 10
#define SCAN_EVERY_NS NS_PER_S

/* What searches for frames take beyond the usual is held to a second or two in one pass. */
#define USUAL_EFFORT 10000
#define EXTRA_EFFORT_MAX 8000000

/* Reading a stack wakes pmtop's own threads, which would then have new waits to be read. */
static bool is_own(pid_t pid)
{
	return pid == getpid() || helper_is(pid);
}

static void find_on_cpus(struct missed_waits *self, uint64_t since)
{
	struct processes *processes = &self->builder->processes;
	struct pids all, tids;

	proc_processes(&all);
	for (size_t i = 0; i < all.count; i++) {
		struct process *process = processes_get(processes, all.items[i]);

		if (process->waits_found == self->losses + 1 || is_own(process->pid) ||
		    !process_is_in_target(processes, process))
			continue;
		process->waits_found = self->losses + 1;
		proc_threads(process->pid, &tids);
		for (size_t t = 0; t < tids.count; t++)
			off_cpu_add_unseen(&self->builder->off_cpu, process->pid, tids.items[t],
					   since);
		free(tids.items);
	}
	free(all.items);
}

/* No record would end the wait of a thread that has no events. */
static void find_on_tasks(struct missed_waits *self, uint64_t since)
{
	size_t count;
	AUTO_FREE struct profile_task *threads =
		sampling_events_threads(self->attachment->events, &self->last_id, &count);

	for (size_t i = 0; i < count; i++)
		if (!processes_get(&self->builder->processes, threads[i].pid)->detached)
			off_cpu_add_unseen(&self->builder->off_cpu, threads[i].pid, threads[i].tid,
					   since);
}

void missed_waits_find(struct missed_waits *self, uint64_t since)
{
	if (self->losses != self->builder->off_cpu.losses)
		self->last_id = self->scan_at = 0;
	self->losses = self->builder->off_cpu.losses;
	if (self->attachment->on_cpus && since >= self->scan_at) {
		find_on_cpus(self, since);
		self->scan_at = target_filters(self->builder->processes.target)
					? clock_now() + SCAN_EVERY_NS
					: UINT64_MAX;
	} else if (!self->attachment->on_cpus && !self->attachment->held) {
		find_on_tasks(self, since);
	}
}

/* Returns 0, -EAGAIN if the thread isn't asleep, or -EPERM. A thread of the kernel has no frames.
 */
static int read_user_stack(struct missed_waits *self, const struct profile_task *thread,
			   struct named_stack *stack)
{
	struct system_call call;
	int result = proc_thread_call(thread->pid, thread->tid,
				      self->builder->processes.target->descendants, &call);

	stack->count = 0;
	if (!result && call.sp)
		result = sleeping_stacks_read(&self->builder->asleep, thread->pid, thread->tid,
					      &call, stack);
	if (result == -EAGAIN || result == -ESRCH)
		return -EAGAIN;
	return result && !proc_thread_is_kernel(thread->pid, thread->tid) ? -EPERM : 0;
}

/* Returns the effort of the search for its frames. */
static size_t read_stack(struct missed_waits *self, const struct profile_task *thread)
{
	struct processes *processes = &self->builder->processes;
	struct stack_frames *names = processes->objects.frames;
	struct stack_frame **frames = NULL;
	struct kernel_stack kernel;
	struct named_stack user;
	size_t count = 0;

	kernel_stack_read(thread->pid, thread->tid, &kernel);

	uint64_t read_at = clock_now();
	int result = read_user_stack(self, thread, &user);

	if (result == -EAGAIN || (!result && !kernel.count && !user.count))
		return 0;
	for (size_t i = 0; i < kernel.count; i++)
		APPEND(frames, count,
		       kernel_code_name_symbol(self->builder->namer.kernel, kernel.functions[i]));
	if (result)
		APPEND(frames, count, stack_frame_intern(names, SYMBOL_UNREADABLE, ""));
	profile_builder_place(self->builder, &user);
	for (size_t i = 0; i < user.count; i++)
		APPEND(frames, count, user.frames[i]);
	if (!user.count)
		APPEND(frames, count,
		       stack_frame_ref(process_stack_root(
			       processes, processes_get(processes, thread->pid), thread->tid)));
	off_cpu_give_stack(&self->builder->off_cpu, thread->tid, frames, count,
			   user.count ? self->builder->asleep.last.copied_at : read_at);
	return user.count ? user.effort : 0;
}

static void read_stacks(struct missed_waits *self, uint64_t now, bool all, uint64_t deadline)
{
	struct processes *processes = &self->builder->processes;
	struct profile_task thread;
	uint64_t extra_effort = 0;

	while (clock_now() < deadline && extra_effort < EXTRA_EFFORT_MAX &&
	       off_cpu_take_stackless(&self->builder->off_cpu, now, all, &thread))
		if (!is_own(thread.pid) &&
		    process_is_in_target(processes, processes_get(processes, thread.pid)))
			extra_effort += subtract_capped(read_stack(self, &thread), USUAL_EFFORT);
}

bool missed_waits_are_due(const struct missed_waits *self)
{
	return clock_now() >= self->look_at;
}

/* A look that had to load a file says nothing of what the next will cost. */
void missed_waits_look(struct missed_waits *self)
{
	uint64_t now = clock_now();

	missed_waits_find(self, now);
	read_stacks(self, now, false, clock_now() + LOOK_NS);
	self->look_at = now + LOOK_COST_FACTOR * MIN(clock_now() - now, 2 * LOOK_NS);
}

void missed_waits_complete(struct missed_waits *self, uint64_t now)
{
	missed_waits_find(self, now);
	read_stacks(self, now, true, UINT64_MAX);
}
