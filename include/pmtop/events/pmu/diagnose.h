/* Why the kernel refused an event, and what would help. */
#ifndef PMTOP_EVENTS_PMU_DIAGNOSE_H
#define PMTOP_EVENTS_PMU_DIAGNOSE_H

#include "pmtop/events/pmu/event.h"

/*
 * Fills in the result. `open_error` is the negative errno from opening the variant on pmtop itself.
 */
void diagnose_refusal(const struct pmus *pmus, enum event_class class,
		      const struct variant *variant, int open_error, struct probe_result *result);

/* kernel.perf_event_paranoid, or INT_MIN where the kernel has no perf_event. */
int diagnose_paranoid(void);

/* Whether this process may watch the tasks of other users. */
bool diagnose_may_watch_others(void);

/*
 * Whether there is enough locked memory for a small sample ring buffer on each CPU. Writes an
 * explanation to `out` in both cases.
 */
bool diagnose_locked_memory(char *out, size_t size);

#endif
