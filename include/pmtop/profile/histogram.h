/* Counts samples by object and offset, so that their symbols can be looked up at any later time. */
#ifndef PMTOP_PROFILE_HISTOGRAM_H
#define PMTOP_PROFILE_HISTOGRAM_H

#include "pmtop/model/profile.h"
#include "pmtop/profile/object.h"

/* Where a sample fell. */
struct sample_place {
	const char *command; /* compared by address; NULL unless the profile is by command */
	const struct object *object;
	uint64_t offset;
};

struct histogram {
	struct bin *by_offset;
	size_t length; /* how many counts are kept for each offset */
};

/*
 * A negative weight is for an event that is subtracted from another. It does not increase the
 * number of samples.
 */
void histogram_add(struct histogram *histogram, const struct sample_place *place, size_t index,
		   int64_t weight);

/* Fills in the profile's functions and totals. */
void histogram_report(const struct histogram *histogram, struct profile *profile);

void histogram_free(struct histogram *histogram);

#endif
