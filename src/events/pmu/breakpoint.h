/* Hardware breakpoints, written as mem:ADDRESS[/LENGTH][:ACCESS]. */
#ifndef PMTOP_EVENTS_PMU_BREAKPOINT_H
#define PMTOP_EVENTS_PMU_BREAKPOINT_H

#include "pmtop/base/error.h"
#include "pmtop/linux/perf.h"

#define BREAKPOINT_PREFIX "mem:"

bool breakpoint_encode(const char *name, struct perf_event_attr *attr, struct error *error);

#endif
