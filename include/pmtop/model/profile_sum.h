/* Adds up the profiles of several intervals. Zero-initialize the struct. */
#ifndef PMTOP_MODEL_PROFILE_SUM_H
#define PMTOP_MODEL_PROFILE_SUM_H

#include "pmtop/model/row_sum.h"
#include "pmtop/model/stack_table.h"

struct profile_sum {
	struct stack_frames frames;
	struct stack_table stacks;
	struct profile figures; /* has no functions or stacks */
};

/* Returns false, and adds nothing, if the profile is of other events than the earlier ones. */
bool profile_sum_add(struct profile_sum *sum, const struct profile *profile);

/* The sum so far, which the caller frees; or NULL if nothing was added. */
struct profile *profile_sum_report(const struct profile_sum *sum, bool by_command);

/* The struct can then be used again. */
void profile_sum_clear(struct profile_sum *sum);

#endif
