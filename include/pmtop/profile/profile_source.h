/* The source of --profile and of the p key. Each frame has a profile of all samples so far. */
#ifndef PMTOP_PROFILE_PROFILE_SOURCE_H
#define PMTOP_PROFILE_PROFILE_SOURCE_H

#include "pmtop/model/source.h"

/*
 * Takes over the target's array of tasks. It samples the set of its first request; with `exact_set`
 * it adds no clock to that unless none of it can be sampled. A rate of all zeros is the default.
 */
struct source *profile_source_new(const struct profile_target *target, struct profile_rate rate,
				  bool exact_set);

#endif
