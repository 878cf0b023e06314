/*
 * Reads the stack of a thread that is asleep, without stopping it. That is as the process is now,
 * and not as far as its records have got, so it keeps mappings of its own.
 */
#ifndef PMTOP_SOURCES_SAMPLER_SLEEPING_STACKS_H
#define PMTOP_SOURCES_SAMPLER_SLEEPING_STACKS_H

#include "sources/sampler/stack_namer.h"

/* All that the naming of a stack takes, so that it can be done after the thread has moved on. */
struct stack_snapshot {
	struct sleeping_stacks *reader;
	struct profile_task thread;
	struct system_call call;
	struct mappings *mappings;
	struct copied_memory {
		uint64_t address;
		char *bytes;
		size_t size;
		bool is_full;
	} own, other; /* from its stack pointer, and of a stack that it has switched from */
	uint64_t copied_at;
};

/* If it leads to another stack, and the thread is still in its call, both are copied. */
void stack_snapshot_name(struct stack_snapshot *self, struct stack_namer *namer,
			 struct named_stack *stack);
void stack_snapshot_clear(struct stack_snapshot *self);

/* Set the first, and zero the rest. */
struct sleeping_stacks {
	struct stack_namer *namer;
	struct stack_snapshot last; /* that was read. The caller may take it, and leave zeros */
	struct address_space *by_pid;
};

void sleeping_stacks_free(struct sleeping_stacks *self);

/*
 * Returns 0, -EAGAIN if the thread is no longer in `call`, or -EPERM if its memory can't be read.
 * The caller frees the stack either way.
 */
int sleeping_stacks_read(struct sleeping_stacks *self, pid_t pid, pid_t tid,
			 const struct system_call *call, struct named_stack *stack);

/* The mappings of a process whose memory may be read at an address; or NULL. They are not held. */
struct mappings *sleeping_stacks_mappings(struct sleeping_stacks *self, pid_t pid, uint64_t address,
					  pid_t *tid);

/* Forgets the processes that have not been asked about for a while. */
void sleeping_stacks_sweep(struct sleeping_stacks *self);

#endif
