/* An event set turned into kernel groups that have been seen to run. */
#ifndef PMTOP_PMU_PLAN_H
#define PMTOP_PMU_PLAN_H

#include "pmtop/pmu/probe.h"
#include "pmtop/pmu/trial.h"

/* What trials showed of the counters. It holds only for as long as their other users stay. */
struct plan_trials {
	struct multiplexing multiplexing;
	/* On a hybrid CPU, how many of a core type's groups run at once, on average. */
	double concurrent_groups[CORE_TYPES_MAX];
	/* The smallest group that opened and found no room. It has no members if there was none. */
	struct group unplaced;
	enum trial_kind unplaced_in;
	bool watchdog;
	unsigned offline_types; /* a bit for each core type */
};

struct plan {
	struct layout *layout;
	struct probe_options options;
	struct group *groups;
	size_t group_count;
	struct group *uncore; /* of one machine-wide event each */
	size_t uncore_count;
	size_t descriptors;	  /* for one thread */
	enum proc_counter *procs; /* for each slot */
	unsigned proc_mask;	  /* a bit for each one in use */
	bool inherit_thread;	  /* the kernel has it (Linux 5.13) */
	struct pmus pmus;
	struct plan_trials trials;
};

/* Never fails: the layout says why an event can't be counted. */
struct plan *plan_new(struct eventset *set, const struct probe_options *options);

/*
 * Plans the same set for the counters that are free now. The layout stays the same, so totals and
 * history go on. Returns NULL if events that opened before can't be opened at the moment.
 */
struct plan *plan_regroup(const struct plan *old);

void plan_free(struct plan *plan);

/* Whether a slot is filled by a kernel group. */
bool plan_counts(const struct plan *plan, size_t slot);

/* A group's place among the core PMUs, or -1 if it takes no core's counter. */
int plan_core_type(const struct plan *plan, const struct group *group);

/* The trial that shows whether one of its groups would run now. */
enum trial_kind plan_trial_kind(const struct plan *plan);

/* A bit for each core type that has no CPU online. */
unsigned plan_offline_types(const struct pmus *pmus);

#endif
