/* Lists of CPUs: those that are online, and those that a user names. */
#ifndef PMTOP_EVENTS_PMU_CPU_LIST_H
#define PMTOP_EVENTS_PMU_CPU_LIST_H

#include "pmtop/base/error.h"

struct cpu_list {
	int *items; /* the caller frees it */
	size_t count;
};

/* Parses a list such as 0-3,8. */
struct cpu_list cpu_list_parse(const char *text);

/* One of the lists in /sys/devices/system/cpu, such as "present". */
struct cpu_list cpu_list_read(const char *which);
struct cpu_list cpu_list_online(void);

/* One more than the highest number that a CPU can ever have. */
size_t cpu_possible_count(void);

/* Adds the CPUs that a user has listed, each once and in order. They must be online. */
bool cpu_list_choose(struct cpu_list *chosen, const char *text, struct error *error);

bool cpu_list_has(const struct cpu_list *list, int cpu);

#endif
