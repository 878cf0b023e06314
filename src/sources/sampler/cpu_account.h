/*
 * Sets a profile's samples against the kernel's accounts: the target's CPU time, and the count of
 * each event. What no sample stands for becomes the entry SYMBOL_UNSAMPLED.
 */
#ifndef PMTOP_SOURCES_SAMPLER_CPU_ACCOUNT_H
#define PMTOP_SOURCES_SAMPLER_CPU_ACCOUNT_H

#include "sources/sampler/attachment.h"
#include "sources/sampler/cpu_clocks.h"

struct cpu_account {
	/* By index of a profile's counts: the samples of all processes, and of the target. */
	struct sample_sum *all, *own;

	/* Private. */
	const struct attachment *attachment;
	const struct profile_target *target;
	struct cpu_clocks clocks;
	struct cpu_times {
		uint64_t machine, cgroup, children, late;
		uint64_t enabled; /* the time that the target's events were enabled */
		struct cpu_time clocks;
	} first, start, latest;
	uint64_t clocks_read_at;
	uint64_t target_ns; /* from the first times to the last restart */
	double *carried;    /* by slot: what earlier intervals had too much or too little */
};

/* Call it once the events are open. Free it even if it never started. */
void cpu_account_start(struct cpu_account *self, const struct attachment *attachment);
void cpu_account_free(struct cpu_account *self);

/* Call it several times a second, for the tasks that end before the next report. */
void cpu_account_follow(struct cpu_account *self);

/* Call it just before the events are read for a report, as handling samples takes time. */
void cpu_account_read(struct cpu_account *self);

/*
 * For a profile that has its events' counts. Makes them the target's, fills in the times, and
 * stores what each slot lacks in `unsampled`. With `restart`, the next call counts from now.
 */
void cpu_account_report(struct cpu_account *self, struct profile *profile,
			struct sample_sum *unsampled, bool restart);

#endif
