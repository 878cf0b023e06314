/* What the whole machine did in one interval, by the kernel's own accounts. */
#ifndef PMTOP_BASE_MACHINE_USAGE_H
#define PMTOP_BASE_MACHINE_USAGE_H

#include "pmtop/base/pressure.h"

#define CORE_TYPES_MAX 8
#define CORE_LABEL_SIZE 8

/* System time includes interrupts, and user time includes nice and guest time. */
enum cpu_state {
	CPU_USER,
	CPU_SYSTEM,
	CPU_STEAL,
	CPU_IOWAIT,
	CPU_IDLE,
	CPU_STATE_COUNT
};

#define CPU_BUSY_STATES (CPU_STEAL + 1)

struct cpu_usage {
	uint16_t number;
	uint8_t core_type;
	bool known; /* a tick of the interval was accounted to it */
	uint8_t percent[CPU_BUSY_STATES];
};

struct machine_usage {
	uint64_t ticks[CPU_STATE_COUNT];	/* over all CPUs */
	uint64_t memory_bytes, available_bytes; /* both 0 if unknown */
	struct pressure pressure;
	char core_labels[CORE_TYPES_MAX][CORE_LABEL_SIZE]; /* all "" unless the CPU is hybrid */
	size_t cpu_count;
	struct cpu_usage cpus[]; /* those that are online */
};

static inline size_t machine_usage_size(size_t cpu_count)
{
	return sizeof(struct machine_usage) + cpu_count * sizeof(struct cpu_usage);
}

#endif
