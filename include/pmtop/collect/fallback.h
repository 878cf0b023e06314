/* Counts from /proc, for the events that perf_event won't give this user. */
#ifndef PMTOP_COLLECT_FALLBACK_H
#define PMTOP_COLLECT_FALLBACK_H

#include "pmtop/pmu/probe.h"
#include "pmtop/sys/proc.h"

struct fallback;

struct fallback_counts {
	uint64_t values[PROC_COUNTER_COUNT];
	bool threads_missed; /* then switches and migrations are lower bounds */
};

/* Its first read gives the counts since the task was born. `wanted` has a bit for each counter. */
struct fallback *fallback_new(pid_t pid, pid_t tid, unsigned wanted);
void fallback_free(struct fallback *fallback);

/* The counts since the last read that worked. `cpu_ns` is the task's CPU clock, just read. */
bool fallback_read(struct fallback *fallback, uint64_t cpu_ns, struct fallback_counts *counts);

#endif
