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

	/* Private. */
	struct stack_frame *unknown, *cut, *guest, *no_pid, *no_command;
};

struct named_stack {
	/* From the leaf to the command. */
	struct stack_frame *frames[STACK_DEPTH_MAX + 2];
	size_t count;
	struct object *object; /* of the leaf, if that is in a file; or NULL */
	uint64_t address;      /* in that object */
};

void stack_namer_init(struct stack_namer *self, struct processes *processes);
void stack_namer_free(struct stack_namer *self);

/* `process` is NULL for a sample with no PID. Those from outside pmtop's PID namespace get no
 * frames. */
void stack_namer_name(struct stack_namer *self, struct process *process,
		      const struct perf_record *sample, struct named_stack *stack);

void named_stack_free(struct named_stack *stack);

#endif
