/* Which events a profile samples, and which of them it ranks functions by. */
#ifndef PMTOP_SOURCES_SAMPLER_SAMPLING_PLAN_H
#define PMTOP_SOURCES_SAMPLER_SAMPLING_PLAN_H

#include "pmtop/base/error.h"
#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/profile.h"

struct profiler_options {
	struct eventset *set;
	bool exact_set; /* add no clock to it */
	bool user_only;
	struct profile_rate rate; /* all zeros for the default */
	struct profile_detail detail;
	bool by_interval; /* each report has only the samples since the one before */
	bool is_printed;  /* no later report will correct one, so each waits for its names */
};

/* Fails if the events or their period were chosen, and none of them can be sampled. */
struct plan *sampling_plan_new(const struct profiler_options *options, struct error *error);

/* The first event that measures time, or else the first that can be sampled. */
size_t sampling_plan_lead(const struct layout *layout);

#endif
