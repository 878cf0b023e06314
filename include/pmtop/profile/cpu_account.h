/*
 * Sets a profile's samples against the CPU time that the kernel has accounted for, so that the
 * profile can say what it lacks.
 */
#ifndef PMTOP_PROFILE_CPU_ACCOUNT_H
#define PMTOP_PROFILE_CPU_ACCOUNT_H

#include "pmtop/profile/attachment.h"

struct cpu_account {
	uint64_t all_weight; /* of the lead event's samples, with those of other processes */

	/* Private. */
	struct cpu_times {
		uint64_t machine, cgroup, children, late;
	} start, latest;
	uint64_t children_read_at;
};

void cpu_account_start(struct cpu_account *self, const struct attachment *attachment);

/*
 * For a profile that has its events' counts and its functions. Reduces the counts to the target's
 * part, and fills in the times. With `restart`, the next call counts from now.
 */
void cpu_account_report(struct cpu_account *self, const struct attachment *attachment,
			struct profile *profile, bool restart);

#endif
