/* One set of counters on each CPU, shared out among tasks by the BPF program. */
#ifndef PMTOP_COLLECT_PERCPU_H
#define PMTOP_COLLECT_PERCPU_H

#include "pmtop/model/snapshot.h"
#include "pmtop/pmu/plan.h"
#include "pmtop/sys/credit.h"

struct percpu;

/* The plan must outlive it. Counting starts at once. */
struct percpu *percpu_new(const struct plan *plan, bool by_thread, struct error *error);
void percpu_free(struct percpu *self);

/* Goes on with the totals of another that has the same layout. */
void percpu_take_totals(struct percpu *self, const struct percpu *from);

/* Makes the totals of the rows that it fills start over. */
void percpu_clear_totals(struct percpu *self);

/* A task that ran. Its row has counts and CPU time, but no identity yet. */
struct credited {
	struct credit_identity who;
	struct row *row;
	uint64_t cpus[CREDIT_CPU_WORDS];
};

struct percpu_interval {
	struct credited
		*tasks; /* by process, start and thread. The caller takes these and the rows */
	size_t count;
	struct row
		*accounts[CREDIT_CPU]; /* idle, outside and remainder; NULL where there was none */
	bool failed;		       /* tasks may have run that aren't listed */
};

/* Ends an interval. Gives the snapshot its CPU rows, and reopens CPUs that have come back. */
void percpu_read(struct percpu *self, struct snapshot *snapshot, struct percpu_interval *interval);

#endif
