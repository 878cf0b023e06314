/*
 * Opens a plan's groups for sampling, on every thread of a target and on every CPU. The events on
 * one CPU share a ring buffer.
 */
#ifndef PMTOP_PROFILE_SAMPLING_EVENTS_H
#define PMTOP_PROFILE_SAMPLING_EVENTS_H

#include "pmtop/model/profile.h"
#include "pmtop/pmu/plan.h"
#include "pmtop/profile/cpu_rings.h"
#include "pmtop/sys/proc.h"

struct sampling_events;

/* The plan, the target and the rings must outlive the result. */
struct sampling_events *sampling_events_new(const struct plan *plan,
					    const struct profile_target *target,
					    const struct cpu_rings *rings, struct profile_rate rate,
					    struct error *error);
void sampling_events_free(struct sampling_events *self);

/* The processes that the events are open on. */
const struct pids *sampling_events_processes(const struct sampling_events *self);

/* Returns false if the events had to be reopened, and the target has exited or that failed. */
bool sampling_events_set_rate(struct sampling_events *self, struct profile_rate rate);

/* The event that took a sample. */
struct sample_origin {
	const struct group *group; /* of the plan */
	size_t member;
	uint64_t period;
};

/* Finds the event that took a sample. Returns false if the sample's id is none of these events'. */
bool sampling_events_identify(const struct sampling_events *self, const struct perf_record *sample,
			      struct sample_origin *origin);

/* Fills in the profile's total, its CPU time, `raced`, and the kernel's count of lost records. */
void sampling_events_read(const struct sampling_events *self, struct profile *profile);

/* Whether any task of the target still runs. */
bool sampling_events_alive(const struct sampling_events *self);

#endif
