/* Encodes the event names that perf has built in, which need neither sysfs nor libpfm4. */
#ifndef PMTOP_EVENTS_PMU_BUILTIN_H
#define PMTOP_EVENTS_PMU_BUILTIN_H

#include "pmtop/base/error.h"
#include "pmtop/events/pmu/sysfs.h"
#include "pmtop/linux/perf.h"

/* Sets the type and config for a generic, cache or raw event name. Returns false for any other. */
bool encode_builtin(const char *name, struct perf_event_attr *attr);

/* Makes such an event count on one particular PMU. */
void encode_bind(const struct pmus *pmus, const struct pmu *pmu, struct perf_event_attr *attr);

/* Whether it is a generic hardware or cache event, which the kernel maps to the CPU's own. */
bool builtin_is_generic_hardware(const struct perf_event_attr *attr);

/* Whether it is the generic event of that name, on whichever PMU. */
bool builtin_is(const struct perf_event_attr *attr, const char *name);

/* A hardware breakpoint is written as mem:ADDRESS[/LENGTH][:ACCESS]. */
#define BREAKPOINT_PREFIX "mem:"
bool encode_breakpoint(const char *name, struct perf_event_attr *attr, struct error *error);

#endif
