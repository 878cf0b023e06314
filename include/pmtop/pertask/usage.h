/* The events that the kernel's resource usage of reaped processes has too. */
#ifndef PMTOP_PERTASK_USAGE_H
#define PMTOP_PERTASK_USAGE_H

#include "pmtop/pmu/plan.h"
#include "pmtop/sys/child.h"

/* The count for a slot that perf_event does not fill, or -1 if the usage lacks it. */
int64_t usage_count(const struct child_usage *usage, const struct plan *plan, size_t slot);

#endif
