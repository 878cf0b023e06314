#include "pmtop/view/why/step_text.h"

#include <inttypes.h>

#include "pmtop/base/text.h"
#include "pmtop/view/table/cell.h"
#include "pmtop/view/why/step_stack.h"

#define NAME_COLUMNS 60
#define APPEND_TEXT(...) text_append(out, CAPTION_MAX, __VA_ARGS__)

static const struct {
	const char *name, *phrase;
} links[WHY_LINK_COUNT] = {
	[WHY_LINK_NONE] = { NULL, "" },
	[WHY_LINK_HOLDER] = { "holder", "held by" },
	[WHY_LINK_PEER] = { "peer", "at the other end is" },
	[WHY_LINK_CHILD] = { "child", "the child is" },
	[WHY_LINK_THREAD] = { "thread", "the work is with" },
	[WHY_LINK_WAKER] = { "waker", "woken by" },
	[WHY_LINK_NEIGHBOUR] = { "neighbour", "the CPU goes to" },
	[WHY_LINK_TRACER] = { "tracer", "traced by" },
};

static const struct {
	const char *name;
	const char *before_name; /* NULL if the next step names it */
	const char *unnamed;
} objects[WHY_OBJECT_COUNT] = {
	[WHY_ON_NOTHING] = { NULL, "", "" },
	[WHY_ON_MUTEX] = { "mutex", "the mutex ", "a mutex" },
	[WHY_ON_RWLOCK] = { "rwlock", "the read-write lock ", "a read-write lock" },
	[WHY_ON_FUTEX] = { "futex", "the futex ", "a futex" },
	[WHY_ON_FILE_LOCK] = { "file-lock", "a lock on ", "a file lock" },
	[WHY_ON_SOCKET] = { "socket", "", "a socket" },
	[WHY_ON_PIPE] = { "pipe", "", "a pipe" },
	[WHY_ON_TERMINAL] = { "terminal", "", "a terminal" },
	[WHY_ON_FILE] = { "file", "", "a file" },
	[WHY_ON_CHILD] = { "child", NULL, "a child" },
	[WHY_ON_THREAD] = { "thread", NULL, "another thread" },
	[WHY_ON_CGROUP] = { "cgroup", "cgroup ", "its cgroup" },
	[WHY_ON_CPU] = { "cpu", "CPU ", "a CPU" },
};

/* What goes before the object, and what stands without one. */
static const struct {
	const char *before_object, *alone;
} actions[WHY_KIND_COUNT] = {
	[WHY_UNKNOWN] = { "waits for an unknown cause, on ", "waits for an unknown cause" },
	[WHY_RUNNING] = { "runs on ", "runs" },
	[WHY_QUEUED] = { "is queued for ", "is queued for a CPU" },
	[WHY_THROTTLED] = { "is throttled by the CPU quota of ", "is throttled by a CPU quota" },
	[WHY_LOCK] = { "waits for ", "waits for a lock" },
	[WHY_DEADLOCK] = { "is deadlocked on ", "is deadlocked" },
	[WHY_PEER] = { "waits for an answer from ", "waits for an answer" },
	[WHY_CHILD] = { "waits for ", "waits for a child" },
	[WHY_DISK] = { "waits for disk I/O on ", "waits for the disk" },
	[WHY_MEMORY] = { "waits for memory, in ", "waits for memory" },
	[WHY_SLEEP] = { "sleeps until a time limit, on ", "sleeps on a timer" },
	[WHY_STOPPED] = { "is frozen by ", "is stopped" },
	[WHY_IDLE] = { "is idle: it waits for work on ", "is idle: it waits for work" },
};

const char *step_link_name(enum why_link link)
{
	return links[link].name;
}

const char *step_link_phrase(enum why_link link)
{
	return links[link].phrase;
}

const char *step_object_name(enum why_object on)
{
	return objects[on].name;
}

void step_text_task(const struct why_step *step, bool with_process, char out[CAPTION_MAX])
{
	const struct task *task = step->task;

	if (with_process && task_id(task) == task->pid) {
		APPEND_TEXT("%s (%d)", task->command, task->pid);
		return;
	}
	if (!task->tid)
		APPEND_TEXT("one of its threads");
	else if (step->thread_name)
		APPEND_TEXT("thread %s (%d)", step->thread_name, task_id(task));
	else if (task_id(task) == task->pid)
		APPEND_TEXT("the main thread");
	else
		APPEND_TEXT("thread %d", task->tid);
	if (with_process)
		APPEND_TEXT(" of %s (%d)", task->command, task->pid);
}

/* It has work in hand, yet nothing that it polls shows what for. */
static bool is_in_event_loop(const struct why_step *step)
{
	return step->kind == WHY_UNKNOWN && !step->on &&
	       !(step->gaps & (WHY_GAP_OTHER_USER | WHY_GAP_PTRACE)) &&
	       wait_reason_of_function(step->function) == WAIT_POLL;
}

static void append_object(const struct why_step *step, char out[CAPTION_MAX])
{
	const char *before = step->kind != WHY_PEER	 ? actions[step->kind].before_object
			     : step->writes		 ? "waits for room to write to "
			     : step->on == WHY_ON_SOCKET ? actions[WHY_PEER].before_object
							 : "waits for input from ";

	if (step->object && objects[step->on].before_name)
		APPEND_TEXT("%s%s%s", before, objects[step->on].before_name, step->object);
	else if (step->on)
		APPEND_TEXT("%s%s", before, objects[step->on].unnamed);
	else if (is_in_event_loop(step))
		APPEND_TEXT("polls for an unknown event or a timer");
	else
		APPEND_TEXT("%s", actions[step->kind].alone);
}

static void append_figures(const struct why_step *step, char out[CAPTION_MAX])
{
	struct cell round_trip = cell_of_number((double)step->remote.round_trip_ns);
	char time[NUMBER_TEXT];

	if (step->remote.known) {
		APPEND_TEXT(" (another machine: ");
		/* A connection that has had no answer has none. */
		if (step->remote.round_trip_ns)
			APPEND_TEXT("round trip %s, ", cell_time(&round_trip, time));
		APPEND_TEXT("%" PRIu64 " retransmission%s)", step->remote.retransmissions,
			    text_plural(step->remote.retransmissions));
	}
	if (step->period_us)
		APPEND_TEXT(" (%.0f%% of a CPU)",
			    100 * (double)step->quota_us / (double)step->period_us);
	if (*step->function && !step->object && !is_in_event_loop(step) &&
	    (step->kind == WHY_UNKNOWN || step->kind == WHY_DISK || step->kind == WHY_MEMORY ||
	     (step->kind == WHY_LOCK && !step->on)))
		APPEND_TEXT(" (the kernel's %s)", step->function);
}

static void append_function(const struct named_frame *frame, char out[CAPTION_MAX])
{
	char label[SYMBOL_TEXT], name[SYMBOL_TEXT];

	APPEND_TEXT("%s", symbol_shorten(step_frame_label(frame, label), NAME_COLUMNS, name));
}

static void append_place(const struct why_step *step, char out[CAPTION_MAX])
{
	const struct named_frame *own = step_own_frame(step);
	const struct named_frame *leaf =
		step->kind == WHY_RUNNING && step->stack && step->stack->count
			? &step->stack->frames[step->stack->count - 1]
			: NULL;

	if (leaf) {
		APPEND_TEXT(step->stack_share < 0.5 ? ", most often in " : " in ");
		if (text_equal(leaf->object, OBJECT_KERNEL_NAME) &&
		    !text_equal(leaf->symbol, SYMBOL_UNKNOWN))
			APPEND_TEXT("the kernel's ");
		append_function(leaf, out);
	}
	if (leaf && step->stack_share < 0.9)
		APPEND_TEXT(" (%.0f%% of its samples)", MAX(100 * step->stack_share, 1));
	if (own && own != leaf) {
		APPEND_TEXT(leaf ? ", under " : ", in ");
		append_function(own, out);
	}
	if (own && own->file)
		APPEND_TEXT(" at %s:%u", symbol_object_name(own->file), own->line);
}

void step_text_action(const struct why_step *step, char out[CAPTION_MAX])
{
	append_object(step, out);
	append_figures(step, out);
	append_place(step, out);
}
