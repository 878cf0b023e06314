/* A plan's groups, sampling on every thread of a target and every CPU, into shared rings. */
#ifndef PMTOP_PROFILE_SAMPLER_H
#define PMTOP_PROFILE_SAMPLER_H

#include "pmtop/model/profile.h"
#include "pmtop/pmu/plan.h"
#include "pmtop/profile/rings.h"
#include "pmtop/sys/proc.h"

struct sampler;

/* The plan, the target and the rings must outlive it. */
struct sampler *sampler_new(const struct plan *plan, const struct profile_target *target,
			    const struct rings *rings, struct profile_rate rate,
			    struct error *error);
void sampler_free(struct sampler *self);

/* The processes that it is open on. */
const struct pids *sampler_processes(const struct sampler *self);

/* Returns false if the target has gone meanwhile, or can't be opened again. */
bool sampler_set_rate(struct sampler *self, struct profile_rate rate);

/* The event that took a sample. */
struct sample_origin {
	const struct group *group; /* of the plan */
	size_t member;
	uint64_t period;
};

/* False for an id that isn't ours. */
bool sampler_identify(const struct sampler *self, const struct record *sample,
		      struct sample_origin *origin);

/* Fills in the total, the CPU time, `raced` and what the kernel says was lost. */
void sampler_read(const struct sampler *self, struct profile *profile);

/* Whether any task of the target still runs. */
bool sampler_alive(const struct sampler *self);

#endif
