/* Which events a profile samples, and which of them it ranks functions by. */
#ifndef PMTOP_PROFILE_SAMPLING_PLAN_H
#define PMTOP_PROFILE_SAMPLING_PLAN_H

#include "pmtop/pmu/plan.h"
#include "pmtop/profile/profiler.h"

struct plan *sampling_plan_new(const struct profiler_options *options);

/* The first event that measures time, or else the first that can be sampled. */
size_t sampling_plan_lead(const struct layout *layout);

#endif
