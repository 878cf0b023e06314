/*
 * The stacks of chosen threads, asleep or running, and the names of their variables. Nothing here
 * stops a task. Times are those of clock_now(), and failures are negative errno values.
 */
#ifndef PMTOP_SOURCES_SAMPLER_TASK_STACKS_H
#define PMTOP_SOURCES_SAMPLER_TASK_STACKS_H

#include <sys/types.h>

#include "pmtop/linux/system_calls.h"
#include "pmtop/model/call_stack.h"

struct task_stacks;

struct task_stacks *task_stacks_new(void);
void task_stacks_free(struct task_stacks *self);

/*
 * The user stack of a thread that sleeps in `call`, with lines. The caller gets the reference.
 * NULL if the thread has woken since, or its memory may not be read. It doesn't wait for the lines
 * of a large program; see the next.
 */
struct call_stack *task_stacks_asleep(struct task_stacks *self, pid_t pid, pid_t tid,
				      const struct system_call *call);

/*
 * The same stack with the lines that it lacked, if they have been read since. Call it on a stack
 * that is about to be reported. It takes NULL, and the caller gets a reference.
 */
struct call_stack *task_stacks_with_lines(struct task_stacks *self, struct call_stack *stack);

/* The variable at an address, as "accounts" or "accounts+0x28"; or NULL. The caller frees it. */
char *task_stacks_variable(struct task_stacks *self, pid_t pid, uint64_t address);

/* Samples a process's threads on the CPU from now on, unless it does already. */
int task_stacks_sample(struct task_stacks *self, pid_t pid);

/* Takes in the samples so far. Returns as a source's work() does. */
uint64_t task_stacks_work(struct task_stacks *self, uint64_t deadline);

struct hottest_stack {
	struct call_stack *stack; /* the caller gets the reference. NULL without samples */
	double share;		  /* of the samples, those whose leaf is that stack's */
	bool lacks_kernel;	  /* much of the time is in the kernel, and may not be sampled */
};

/*
 * The hottest path of a thread, or for tid 0 of a process, since about a time. Its leaf has its
 * hottest line. It also answers for a process that has exited.
 */
struct hottest_stack task_stacks_hottest(struct task_stacks *self, pid_t pid, pid_t tid,
					 uint64_t since);

#endif
