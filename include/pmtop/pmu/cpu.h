/* This machine's CPUs: their model, and which of them are online. */
#ifndef PMTOP_PMU_CPU_H
#define PMTOP_PMU_CPU_H

#include "pmtop/base/error.h"

#define CPU_ID_MAX 64

/*
 * Writes the CPU's model, such as GenuineIntel-6-55-4 (the family is decimal, and the model and
 * stepping are hexadecimal), or 0x41-0xd49-r0p3 on Arm.
 */
void cpu_read_id(char out[CPU_ID_MAX]);

/* Whether any core runs two threads. */
bool cpu_smt_active(void);

/* Whether the NMI watchdog is on. It holds a counter on every CPU. */
bool cpu_watchdog_on(void);

struct cpu_list {
	int *items; /* the caller frees it */
	size_t count;
};

/* Parses a list such as 0-3,8. */
struct cpu_list cpu_list_parse(const char *text);

struct cpu_list cpu_list_online(void);

/* One more than the highest number that a CPU can ever have. */
size_t cpu_possible_count(void);

/* Adds the CPUs that a user has listed, each once and in order. They must be online. */
bool cpu_list_choose(struct cpu_list *chosen, const char *text, struct error *error);

bool cpu_list_has(const struct cpu_list *list, int cpu);

#endif
