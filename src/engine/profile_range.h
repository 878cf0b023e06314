/* The sum of a recording's profiles between two positions. Zero-initialize the struct. */
#ifndef PMTOP_ENGINE_PROFILE_RANGE_H
#define PMTOP_ENGINE_PROFILE_RANGE_H

#include "pmtop/model/profile_sum.h"
#include "pmtop/model/source.h"

struct profile_range {
	atomic_bool abandoned; /* any thread may set it, to end a long sum early */

	/* Private. */
	struct profile_sum sum;
	uint64_t first, last; /* the positions that it holds */
};

/*
 * `frame` is the one that the source read last, and nobody else has it yet. Its profile becomes the
 * sum from there to `mark`, which may be earlier or later.
 */
void profile_range_apply(struct profile_range *self, struct source *source, struct frame *frame,
			 uint64_t mark);
void profile_range_clear(struct profile_range *self);

#endif
