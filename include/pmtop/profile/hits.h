/* Samples counted by place, so that a name can be found for them at any later time. */
#ifndef PMTOP_PROFILE_HITS_H
#define PMTOP_PROFILE_HITS_H

#include "pmtop/model/profile.h"
#include "pmtop/profile/object.h"

struct hits {
	struct hit *by_place;
	size_t slot_count;
};

void hits_add(struct hits *hits, const struct object *object, uint64_t place, size_t slot,
	      uint64_t period);

/* Fills in the profile's functions and totals. */
void hits_report(const struct hits *hits, struct profile *profile);

void hits_free(struct hits *hits);

#endif
