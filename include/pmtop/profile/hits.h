/* Samples counted by place, so that a name can be found for them at any later time. */
#ifndef PMTOP_PROFILE_HITS_H
#define PMTOP_PROFILE_HITS_H

#include "pmtop/model/profile.h"
#include "pmtop/profile/object.h"

struct hits {
	struct hit *by_place;
	size_t length; /* of each array of counts */
};

/* A negative weight is of an event that is subtracted from another, and counts as no sample. */
void hits_add(struct hits *hits, const struct object *object, uint64_t place, size_t index,
	      int64_t weight);

/* Fills in the profile's functions and totals. */
void hits_report(const struct hits *hits, struct profile *profile);

void hits_free(struct hits *hits);

#endif
