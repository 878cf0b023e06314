/*
 * Intel's top-down events, from Ice Lake on.
 *
 * The kernel counts them with the one fixed slots counter and the PERF_METRICS register, which
 * holds each as an 8-bit share of the slots. It resets those shares only when a read finds the task
 * on a CPU, so they freeze for a task that sleeps. They can't be sampled either, and KVM hides
 * them. Ordinary events count the same slots exactly, so pmtop uses those for level 1.
 */
#ifndef PMTOP_EVENTS_PMU_TOPDOWN_H
#define PMTOP_EVENTS_PMU_TOPDOWN_H

#include "pmtop/events/pmu/event.h"

#define SLOTS_CONFIG 0x400 /* The fixed counter. It must lead any PERF_METRICS events. */

/*
 * Finds the kernel's config for slots or a level 1 event. It works on a CPU that has these events,
 * even if sysfs doesn't list them.
 */
bool topdown_encode(const char *name, uint64_t *config);

/* Whether the variant's config stands for a PERF_METRICS event on this CPU. */
bool topdown_is_perf_metric(const struct variant *variant);

/* Turns slots or a level 1 event into ordinary events. Returns false for any other. */
bool topdown_use_ordinary_events(struct variant *variant);

#endif
