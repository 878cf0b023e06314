/* An event set turned into kernel groups that have been seen to run. */
#ifndef PMTOP_PMU_PLAN_H
#define PMTOP_PMU_PLAN_H

#include "pmtop/pmu/group.h"
#include "pmtop/pmu/probe.h"

struct plan {
	struct layout *layout;
	struct group *groups;
	size_t group_count;
	struct group *wide; /* of one machine-wide event each */
	size_t wide_count;
	size_t descriptors;	  /* for one thread */
	enum proc_counter *procs; /* for each slot */
	unsigned proc_mask;	  /* a bit for each one in use */
	bool inherit_thread;	  /* the kernel has it (Linux 5.13) */
	struct pmus pmus;
};

/* Never fails: the layout says why an event can't be counted. */
struct plan *plan_new(struct eventset *set, const struct probe_options *options);
void plan_free(struct plan *plan);

/* Whether a slot is filled by a kernel group. */
bool plan_counts(const struct plan *plan, size_t slot);

#endif
