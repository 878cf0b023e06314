#include "sources/why/java.h"

#include "pmtop/base/text.h"

/* The stacks of more threads would take too long to read. */
#define THREADS_MAX 512

bool java_awaits_monitor(struct watch *watch, struct watched_thread *thread)
{
	const struct watched_process *process = thread->process;

	if (!text_equal(process->command, "java") || process->live_count > THREADS_MAX)
		return false;
	if (thread->call.sp == thread->parked_sp)
		return thread->parked_on_monitor;

	struct call_stack *stack =
		task_stacks_asleep(watch->stacks, process->pid, thread->tid, &thread->call);

	thread->parked_sp = stack ? thread->call.sp : 0;
	thread->parked_on_monitor = false;
	for (size_t i = 0; stack && i < stack->count; i++)
		thread->parked_on_monitor |=
			text_starts(stack->frames[i].symbol, "ObjectMonitor::enter") ||
			text_starts(stack->frames[i].symbol, "ObjectMonitor::Enter");
	call_stack_unref(stack);
	return thread->parked_on_monitor;
}
