/* The callers and the callees of one function. */
#ifndef PMTOP_VIEW_PROFILE_CALLS_H
#define PMTOP_VIEW_PROFILE_CALLS_H

#include "pmtop/model/profile.h"

struct call {
	uint32_t name;	 /* an index into the profile's names */
	uint64_t weight; /* of the stacks that have this call, however often */
};

/* The caller frees the items. They are sorted by weight, highest first. */
struct calls {
	struct call *items;
	size_t count;
};

struct calls calls_into(const struct profile *profile, size_t event, uint32_t name);
struct calls calls_from(const struct profile *profile, size_t event, uint32_t name);

#endif
