/*
 * The scripted kernel's findings. The real source would read the stacks, the descriptors and the
 * memory of whichever real processes have the scripted ids.
 *
 * A thread runs, unless the fact "held-by TID HOLDER" has it wait for a mutex.
 */
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/proc.h"
#include "pmtop/sources/why/why_source.h"
#include "script.h"

struct scripted_why {
	struct source source;
	struct layout *layout;
	pid_t first;
	size_t processes;
	bool answered;
};

static struct task *task_of(pid_t tid)
{
	const struct script_task *thread = script_task(tid);
	struct proc_stat stat;

	proc_stat(thread->process, tid, &stat);
	return task_new(&(struct task){ .pid = thread->process,
					.tid = tid,
					.start_ns = stat.start_ns,
					.command = script_task(thread->process)->name });
}

static pid_t holder_of(pid_t tid)
{
	const double *holder = script_fact("held-by", 1, tid, 0, 0);

	return holder ? (pid_t)*holder : 0;
}

static struct why_step step_of(pid_t tid, enum why_link link)
{
	const struct script_task *thread = script_task(tid);
	struct why_step step = { .task = task_of(tid),
				 .thread_name =
					 tid == thread->process ? NULL : xstrdup(thread->name),
				 .link = link,
				 .kind = WHY_RUNNING,
				 .stack = call_stack_new(),
				 .stack_share = 0.9 };

	call_stack_add(step.stack, "main", "/bin/program", "main.c", 12);
	call_stack_add(step.stack, "serve", "/bin/program", "serve.c", 80);
	if (holder_of(tid)) {
		step.kind = WHY_LOCK;
		step.on = WHY_ON_MUTEX;
		step.object = xasprintf("locks+%#x", 40 * holder_of(tid));
		call_stack_add(step.stack, "pthread_mutex_lock", "/lib/libc.so.6", NULL, 0);
	} else {
		call_stack_add(step.stack, "sort_rows", "/bin/program", "sort.c", 41);
	}
	return step;
}

static struct frame *next(struct source *source)
{
	struct scripted_why *self = (struct scripted_why *)source;
	struct frame *frame = frame_new(self->layout);
	struct finding finding = { .step = step_of(self->first, WHY_LINK_NONE),
				   .threads = 1,
				   .ns = 5 * NS_PER_S,
				   .share = 1,
				   .chain_share = 1 };

	for (pid_t tid = holder_of(self->first); tid; tid = holder_of(tid))
		APPEND(finding.chain, finding.chain_length, step_of(tid, WHY_LINK_HOLDER));
	frame->kind = FRAME_WHY;
	frame->span_ns = finding.ns;
	frame->why = xmemdup(&(struct why){ .task = task_ref(finding.step.task),
					    .processes = self->processes,
					    .span_ns = finding.ns,
					    .threads = self->processes,
					    .busy_ns = finding.ns,
					    .exit_status = -1,
					    .findings = xmemdup(&finding, sizeof(finding)),
					    .count = 1 },
			     sizeof(struct why));
	self->answered = true;
	return frame;
}

/* The first answer takes no time, as the clock may be standing still. */
static bool is_due_now(struct source *source)
{
	return !((struct scripted_why *)source)->answered;
}

static void destroy(struct source *source)
{
	layout_unref(((struct scripted_why *)source)->layout);
	free(source);
}

struct source *why_source_new(const struct why_target *target)
{
	struct scripted_why *self = xcalloc(1, sizeof(*self));
	struct eventset *none = eventset_new("why");

	self->source = (struct source){ .next = next, .is_due_now = is_due_now, .free = destroy };
	self->layout = layout_new(none);
	self->first = target->tasks[0].tid ? target->tasks[0].tid : target->tasks[0].pid;
	self->processes = target->count;
	eventset_unref(none);
	return &self->source;
}
