/* Turns a sample into the names of its frames: its command, then user code, then kernel code. */
#ifndef PMTOP_SOURCES_SAMPLER_STACK_NAMER_H
#define PMTOP_SOURCES_SAMPLER_STACK_NAMER_H

#include "pmtop/model/stack_table.h"
#include "sources/sampler/kernel_code.h"
#include "sources/sampler/processes.h"

struct stack_namer {
	struct processes *processes;
	bool sees_all_tasks; /* pmtop is in the machine's first PID namespace */
	struct kernel_code *kernel;
	/*
	 * The frames of samples are searched for in the process's memory, at any cost, as those of
	 * a sleeping thread are. Otherwise the code is read from files, and what is found is kept.
	 */
	bool searches;

	/* Private. */
	size_t debt; /* the effort of such searches that samples have not made up for yet */
	struct stack_frame *unknown, *cut, *guest, *no_pid, *no_command;
};

struct named_stack {
	/* From the leaf to the command. */
	struct stack_frame *frames[STACK_DEPTH_MAX + 2];
	struct code_place {
		struct object *object; /* NULL unless the frame is at a known place in a file */
		uint64_t address;      /* in that object. A caller's is within its call */
	} places[STACK_DEPTH_MAX + 2];
	size_t count;
	size_t effort;	  /* of the search for its frames: the instructions and words looked at */
	bool cut;	  /* then the frame before the command is the mark of that */
	uint64_t goes_on; /* it was cut for want of the stack at this address; or 0 */
	bool unmapped;	  /* it was cut at an address that is in no code */
	bool is_early; /* symbols that it needs are being loaded: it is of no use, and can be redone
			*/
};

void stack_namer_init(struct stack_namer *self, struct processes *processes);
void stack_namer_free(struct stack_namer *self);

/* `process` is NULL for a sample with no PID. Those from outside pmtop's PID namespace get no
 * frames. */
void stack_namer_name(struct stack_namer *self, struct process *process,
		      const struct perf_record *sample, struct named_stack *stack);

/* The same, by mappings that the process has had. NULL stands for those that it has now. */
void stack_namer_name_by(struct stack_namer *self, struct process *process,
			 struct mappings *mappings, const struct perf_record *sample,
			 struct named_stack *stack);

/* The user frames of a thread that slept in `call` at a time, and its command. */
void stack_namer_name_asleep(struct stack_namer *self, const struct profile_task *thread,
			     struct mappings *mappings, const struct system_call *call,
			     const struct stack_copy *copy, uint64_t time,
			     struct named_stack *stack);

/* How many of its frames are code. */
static inline size_t named_stack_depth(const struct named_stack *stack)
{
	return stack->count - 1 - stack->cut;
}

void named_stack_free(struct named_stack *stack);

#endif
