/*
 * Follows the kernel's CPU clocks of a profile's target. Unlike its events, these go on through a
 * setuid exec, and from a task's very start to its very end. A child that ends between two readings
 * shows only if its parent waits for it. Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_SAMPLER_CPU_CLOCKS_H
#define PMTOP_SOURCES_SAMPLER_CPU_CLOCKS_H

#include "sources/sampler/processes.h"

struct cpu_time {
	uint64_t all_ns, system_ns; /* the second is part of the first, in whole ticks */
};

struct cpu_clocks {
	struct cpu_time used; /* since the first reading */

	/* Private. */
	struct task_clock *tasks; /* by id */
	size_t count;
	uint64_t read_at;	/* since boot; 0 before the first reading */
	struct cpu_time reaped; /* by pmtop itself */
	struct cpu_time owed; /* of ended tasks: counted, and yet to show in their parents' times */
};

void cpu_clocks_read(struct cpu_clocks *self, struct processes *processes);
void cpu_clocks_free(struct cpu_clocks *self);

#endif
