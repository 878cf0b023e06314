/* Counts from /proc, for the events that perf_event won't give this user. */
#ifndef PMTOP_SOURCES_PERTASK_PROC_COUNTERS_H
#define PMTOP_SOURCES_PERTASK_PROC_COUNTERS_H

#include "pmtop/events/pmu/probe.h"
#include "pmtop/linux/proc.h"

struct proc_counters;

struct proc_counts {
	uint64_t values[PROC_COUNTER_COUNT];
	bool threads_missed; /* if set, switches and migrations are lower bounds */
};

/* The first read gives the counts since the task started. `wanted` has a bit for each counter. */
struct proc_counters *proc_counters_new(pid_t pid, pid_t tid, unsigned wanted);
void proc_counters_free(struct proc_counters *proc);

/* Gives the counts since the last successful read. `cpu_ns` is the task's CPU time, just read. */
bool proc_counters_read(struct proc_counters *proc, uint64_t cpu_ns, struct proc_counts *counts);

#endif
