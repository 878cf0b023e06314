/*
 * Reads the stack of a thread that is asleep, without stopping it. That is as the process is now,
 * and not as far as its records have got, so it keeps mappings of its own.
 */
#ifndef PMTOP_SOURCES_SAMPLER_SLEEPING_STACKS_H
#define PMTOP_SOURCES_SAMPLER_SLEEPING_STACKS_H

#include "sources/sampler/stack_namer.h"

/* Set the first, and zero the rest. */
struct sleeping_stacks {
	struct stack_namer *namer;
	uint64_t copied_at; /* when the last stack had been copied */
	struct address_space *by_pid;
};

void sleeping_stacks_free(struct sleeping_stacks *self);

/*
 * Returns 0, -EAGAIN if the thread is no longer in `call`, or -EPERM if its memory can't be read.
 * The caller frees the stack either way.
 */
int sleeping_stacks_read(struct sleeping_stacks *self, pid_t pid, pid_t tid,
			 const struct system_call *call, struct named_stack *stack);

/* As object_name_variable(), for an address in a process. */
char *sleeping_stacks_name_variable(struct sleeping_stacks *self, pid_t pid, uint64_t address);

/* Forgets the processes that have not been asked about for a while. */
void sleeping_stacks_sweep(struct sleeping_stacks *self);

#endif
