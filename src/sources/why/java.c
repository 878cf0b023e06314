#include "sources/why/java.h"

#include "pmtop/base/text.h"

/* The stacks of more threads would take too long to read. */
#define THREADS_MAX 512

/* How their names start, in HotSpot. */
static const char *const service_threads[] = {
	"ArchiveWorker",   "Attach Listener",
	"C1 Compiler",	   "C2 Compiler",
	"Cleaner-",	   "Common-Cleaner",
	"Finalizer",	   "G1 ",
	"GC Thread",	   "JFR ",
	"JVMCI",	   "Monitor Deflati",
	"Notification Th", "Reference Handl",
	"RuntimeWorker",   "Service Thread",
	"Shenandoah",	   "Signal Dispatch",
	"StringDedup",	   "Sweeper thread",
	"VM Periodic",	   "VM Thread",
	"ZDirector",	   "ZDriver",
	"ZStat",	   "ZUncommitter",
	"ZUnmapper",	   "ZWorker",
};

bool java_is_jvm(const struct watched_process *process)
{
	return text_equal(process->command, "java");
}

bool java_is_service_thread(const struct watched_thread *thread)
{
	if (!java_is_jvm(thread->process))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(service_threads); i++)
		if (text_starts(thread->name, service_threads[i]))
			return true;
	return false;
}

bool java_awaits_monitor(struct watch *watch, struct watched_thread *thread)
{
	const struct watched_process *process = thread->process;

	if (!java_is_jvm(process) || process->live_count > THREADS_MAX)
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
