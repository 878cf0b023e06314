/*
 * A plan's groups, opened on one or more threads and read as one sum. The plan must outlive them.
 */
#ifndef PMTOP_SOURCES_COUNTERS_PERF_COUNTERS_H
#define PMTOP_SOURCES_COUNTERS_PERF_COUNTERS_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/row.h"

struct perf_counters;

struct perf_counters *perf_counters_new(const struct plan *plan);
void perf_counters_free(struct perf_counters *counters);

/* Opens all the groups on one more thread, or none of them on failure. Returns 0 or -errno. */
int perf_counters_add(struct perf_counters *counters, pid_t tid, enum group_mode mode);

/* Likewise on a CPU, which then stands for a thread. `cgroup` is the descriptor of one, or -1. */
int perf_counters_add_cpu(struct perf_counters *counters, int cpu, int cgroup);

/* Counters on running tasks. */
struct attach_result {
	struct perf_counters *perf; /* NULL unless the status is ok */
	enum status status;
	enum caveat caveat;
	size_t threads; /* how many threads the last process had, if they were listed */
};

/*
 * Counts each thread of a running task exactly once, with at most so many descriptors. `busy` says
 * that it may be starting a thread right now.
 */
struct attach_result perf_counters_attach(const struct plan *plan, const struct task *task,
					  bool busy, size_t descriptors);

/* Adds a process to result->perf in the same way, with no limit. Returns 0 or -errno. */
int perf_counters_add_process(struct attach_result *result, pid_t pid, enum group_mode mode);

/* Stops or resumes counting. Time spent stopped counts as neither enabled nor running. */
void perf_counters_enable(const struct perf_counters *counters, bool enable);

/* Converts a result of perf_counters_add() to the status that the task's cells show. */
enum status perf_counters_status(int result);

size_t perf_counters_descriptors(const struct perf_counters *counters);

/* Whether any thread has been on a CPU since they were opened. Also true if they can't be read. */
bool perf_counters_have_run(const struct perf_counters *counters);

/* A process's CPU time, read just now. With it, a read can skip the threads that have not run. */
struct process_clock {
	pid_t pid;
	uint64_t ns;
};

/*
 * Fills the row's slots with the counts since the last successful read, and *cpu_ns with the CPU
 * time that the counters saw. On failure it changes neither. `clock` may be NULL.
 */
bool perf_counters_read(struct perf_counters *counters, const struct process_clock *clock,
			struct row *row, uint64_t *cpu_ns);

#endif
