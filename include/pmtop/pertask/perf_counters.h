/* A plan's groups, open on some threads, and read as one. The plan must outlive them. */
#ifndef PMTOP_PERTASK_PERF_COUNTERS_H
#define PMTOP_PERTASK_PERF_COUNTERS_H

#include "pmtop/model/row.h"
#include "pmtop/pmu/plan.h"

struct perf_counters;

struct perf_counters *perf_counters_new(const struct plan *plan);
void perf_counters_free(struct perf_counters *counters);

/* Opens every group on one more thread, or none. Returns 0 or -errno. */
int perf_counters_add(struct perf_counters *counters, pid_t tid, enum group_mode mode);

/* Stops or resumes counting. The time between counts as neither enabled nor running. */
void perf_counters_enable(const struct perf_counters *counters, bool enable);

/* What a result of perf_counters_add() means for the task's cells. */
enum status perf_counters_status(int result);

size_t perf_counters_descriptors(const struct perf_counters *counters);

/* A process's CPU clock, read just now. It lets sleeping threads be passed over. */
struct process_clock {
	pid_t pid;
	uint64_t ns;
};

/*
 * Fills the row's slots with what was counted since the last read that worked, and *cpu_ns with the
 * CPU time that the counters saw. If it fails it touches neither. `clock` may be NULL.
 */
bool perf_counters_read(struct perf_counters *counters, const struct process_clock *clock,
			struct row *row, uint64_t *cpu_ns);

#endif
