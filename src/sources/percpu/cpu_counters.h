/* One set of counters on each CPU. The BPF program divides their counts among the tasks. */
#ifndef PMTOP_SOURCES_PERCPU_CPU_COUNTERS_H
#define PMTOP_SOURCES_PERCPU_CPU_COUNTERS_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/linux/bpf/accounting.h"
#include "pmtop/model/frame.h"
#include "pmtop/model/settings.h"
#include "sources/percpu/bpf_waits.h"

struct cpu_counters;

/*
 * The plan must outlive it. Counting starts at once. `by` is BY_PROCESS, BY_THREAD, or BY_CGROUP if
 * time and counts may be given to cgroups in place of their processes.
 */
struct cpu_counters *cpu_counters_new(const struct plan *plan, enum row_by by, struct error *error);
void cpu_counters_free(struct cpu_counters *self);

/* The BPF program, which belongs to the counters. */
struct accounting *cpu_counters_accounting(const struct cpu_counters *self);

/* A task that ran, or a cgroup. Its row has counts and CPU time, but no identity yet. */
struct accounted_task {
	struct accounting_identity who;
	struct row *row;
	uint64_t cpus[ACCOUNTING_CPU_WORDS];
};

struct cpu_interval {
	struct accounted_task
		*tasks; /* by process, start and thread. The caller takes these and the rows */
	size_t count;
	/* The idle, outside and remainder rows. Each is NULL if it had no time. */
	struct row *buckets[ACCOUNTING_CPU];
	struct bpf_waits waits; /* the caller frees these too */
	bool failed;		/* tasks may have run that aren't listed */
};

/* Ends an interval. Gives the frame its CPU rows, and reopens CPUs that have come back. */
void cpu_counters_read(struct cpu_counters *self, struct frame *frame,
		       struct cpu_interval *interval);

#endif
