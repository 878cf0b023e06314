/* Counts one run of a command. Nothing is read until it has ended, so pmtop adds little to it. */
#ifndef PMTOP_SOURCES_FIXED_ONE_RUN_H
#define PMTOP_SOURCES_FIXED_ONE_RUN_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/frame.h"

struct one_run {
	struct frame *summary; /* the caller's */
	uint64_t user_ns, system_ns, peak_rss_bytes;
	bool left_orphans; /* of this run or an earlier one, that are still running */
	bool rss_is_bound; /* the peak may be that of the copy of pmtop that started the command */
};

/* Its input and output are /dev/null. Fails only if it can't be started. */
bool one_run_count(struct one_run *run, const struct plan *plan, char *const argv[],
		   struct error *error);

#endif
