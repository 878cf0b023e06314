/* A plan's groups, sampling on every thread of a target and every CPU, into shared rings. */
#ifndef PMTOP_PROFILE_SAMPLING_EVENTS_H
#define PMTOP_PROFILE_SAMPLING_EVENTS_H

#include "pmtop/model/profile.h"
#include "pmtop/pmu/plan.h"
#include "pmtop/profile/cpu_rings.h"
#include "pmtop/sys/proc.h"

struct sampling_events;

/* The plan, the target and the rings must outlive it. */
struct sampling_events *sampling_events_new(const struct plan *plan,
					    const struct profile_target *target,
					    const struct cpu_rings *rings, struct profile_rate rate,
					    struct error *error);
void sampling_events_free(struct sampling_events *self);

/* The processes that it is open on. */
const struct pids *sampling_events_processes(const struct sampling_events *self);

/* Returns false if the target has gone meanwhile, or can't be opened again. */
bool sampling_events_set_rate(struct sampling_events *self, struct profile_rate rate);

/* The event that took a sample. */
struct sample_origin {
	const struct group *group; /* of the plan */
	size_t member;
	uint64_t period;
};

/* False for an id that isn't ours. */
bool sampling_events_identify(const struct sampling_events *self, const struct perf_record *sample,
			      struct sample_origin *origin);

/* Fills in the total, the CPU time, `raced` and what the kernel says was lost. */
void sampling_events_read(const struct sampling_events *self, struct profile *profile);

/* Whether any task of the target still runs. */
bool sampling_events_alive(const struct sampling_events *self);

#endif
