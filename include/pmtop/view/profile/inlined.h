/*
 * The own samples of inlined functions: those that they would have as real functions, so with what
 * was inlined into them in turn. They are part of the own samples of the real functions.
 */
#ifndef PMTOP_VIEW_PROFILE_INLINED_H
#define PMTOP_VIEW_PROFILE_INLINED_H

#include "pmtop/model/profile.h"

/* Such sums for each node, laid out as `node_sums` is. The caller frees them. */
struct sample_sum *inlined_own_sums(const struct profile *profile);

/* False for a node whose function is also further up in the same real frame, and counts there. */
bool inlined_is_outermost(const struct profile *profile, uint32_t node);

/* A profile in which the inlined functions have those as their `counts`. It borrows the rest. */
struct filled_profile {
	struct profile profile;
	struct profile_count *counts;
};

struct filled_profile inlined_fill_in(const struct profile *profile);
void filled_profile_free(struct filled_profile *self);

#endif
