/* The profiler: the source of --profile and of the p key. Each frame has a profile. */
#ifndef PMTOP_SOURCES_SAMPLER_PROFILE_SOURCE_H
#define PMTOP_SOURCES_SAMPLER_PROFILE_SOURCE_H

#include "pmtop/model/source.h"
#include "pmtop/sources/sampler/sampling_plan.h"

/*
 * Takes over the target's array of tasks and its aggregate. The options' set and scope are those of
 * the first request.
 */
struct source *profile_source_new(const struct profile_target *target,
				  const struct profiler_options *options);

#endif
