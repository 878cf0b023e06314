/* A plan is an event set divided into perf_event groups that ran in a trial (see trial.h). */
#ifndef PMTOP_EVENTS_PMU_PLAN_H
#define PMTOP_EVENTS_PMU_PLAN_H

#include "pmtop/events/pmu/probe.h"
#include "pmtop/events/pmu/trial.h"

/*
 * What the trials showed about the hardware counters. It is valid only until other users of the
 * counters come or go.
 */
struct plan_trials {
	struct multiplexing multiplexing;
	/* On a hybrid CPU, how many of a core type's groups run at once, on average. */
	double concurrent_groups[CORE_TYPES_MAX];
	/*
	 * The smallest group that opened but got no counters, and the kind of trial in which that
	 * happened. The group has no members if there was no such group.
	 */
	struct group unscheduled;
	enum trial_kind unscheduled_in;
	bool watchdog;
	unsigned offline_types; /* a bit for each core type */
};

struct plan {
	struct layout *layout;
	struct probe_options options;
	struct group *groups;
	size_t group_count;
	struct group *uncore; /* Each of these has one machine-wide event. */
	size_t uncore_count;
	size_t descriptors;	  /* How many file descriptors one thread needs. */
	enum proc_counter *procs; /* For each slot, the /proc counter that fills it, if any. */
	unsigned proc_mask;	  /* a bit for each /proc counter in use */
	bool inherit_thread;	  /* New threads inherit the groups: Linux 5.13, and no uprobe. */
	struct pmus pmus;
	struct plan_trials trials;
};

/* Never fails: the layout says why an event can't be counted. */
struct plan *plan_new(struct eventset *set, const struct probe_options *options);

/*
 * Plans the same set again, for the counters that are free now. The layout stays the same, so
 * totals and history continue. Returns NULL if events that opened before can't be opened now.
 */
struct plan *plan_regroup(const struct plan *old);

void plan_free(struct plan *plan);

/* Whether a slot is filled by a perf_event group. */
bool plan_counts(const struct plan *plan, size_t slot);

/* The index of a group's PMU among the core PMUs, or -1 if the group uses no core counter. */
int plan_core_type(const struct plan *plan, const struct group *group);

/* The kind of trial that shows whether one of the plan's groups would run now. */
enum trial_kind plan_trial_kind(const struct plan *plan);

#endif
