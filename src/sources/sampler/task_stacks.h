/*
 * The stacks of chosen threads, asleep or running, and the names of their variables. Nothing here
 * stops a task. Symbols and lines are loaded in the background, and what needs them is finished
 * later. Times are those of clock_now(), and failures are negative errno values.
 */
#ifndef PMTOP_SOURCES_SAMPLER_TASK_STACKS_H
#define PMTOP_SOURCES_SAMPLER_TASK_STACKS_H

#include <sys/types.h>

#include "pmtop/linux/system_calls.h"
#include "pmtop/model/call_stack.h"

struct task_stacks;

/* With `no_inline`, inlined functions are no frames. */
struct task_stacks *task_stacks_new(bool no_inline);
void task_stacks_free(struct task_stacks *self);

/*
 * The user stack of a thread that sleeps in `call`; it may be unfinished. The caller gets the
 * reference. NULL if the thread has woken since, or its memory may not be read.
 */
struct call_stack *task_stacks_copy(struct task_stacks *self, pid_t pid, pid_t tid,
				    const struct system_call *call);

/* The same with its functions, for which it waits as task_stacks_finish() does; or NULL. */
struct call_stack *task_stacks_asleep(struct task_stacks *self, pid_t pid, pid_t tid,
				      const struct system_call *call);

/* Replaces an unfinished stack if more is known of it by now. *stack may be NULL. */
void task_stacks_update(struct task_stacks *self, struct call_stack **stack);

/* The variable at an address, as "accounts" or "accounts+0x28"; or NULL. The caller frees it. */
char *task_stacks_variable(struct task_stacks *self, pid_t pid, uint64_t address);

/* Stands for a variable that has no name only because its symbols are being loaded; or NULL. */
struct late_variable *task_stacks_late_variable(struct task_stacks *self, pid_t pid,
						uint64_t address);

/* As task_stacks_variable(), whatever the process has done since. Both take NULL. */
char *late_variable_name(const struct late_variable *self);
void late_variable_free(struct late_variable *self);

/* Samples a process's threads on the CPU from now on, unless it does already. */
int task_stacks_sample(struct task_stacks *self, pid_t pid);

/* Takes in the samples and the symbols so far. Returns as a source's work() does. */
uint64_t task_stacks_work(struct task_stacks *self);

/* Call it before a report. It waits for symbols and lines, but not long for a large program's. */
void task_stacks_finish(struct task_stacks *self);

struct hottest_stack {
	struct call_stack *stack; /* the caller gets the reference. NULL without samples */
	double share;		  /* of the samples, those whose leaf is that stack's */
	bool lacks_kernel;	  /* much of the time is in the kernel, and may not be sampled */
	bool is_withheld;	  /* it has no stack, as the process may not be traced */
	bool lacks_symbols;	  /* it has no stack, as they are still being loaded */
};

/*
 * The hottest path of a thread, or for tid 0 of a process, since about a time. Its leaf has its
 * hottest line. It also answers for a process that has exited. Call task_stacks_finish() first.
 */
struct hottest_stack task_stacks_hottest(struct task_stacks *self, pid_t pid, pid_t tid,
					 uint64_t since);

#endif
