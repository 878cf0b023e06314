/* The events that this machine has. */
#ifndef PMTOP_EVENTS_PMU_INVENTORY_H
#define PMTOP_EVENTS_PMU_INVENTORY_H

#include "pmtop/events/catalog.h"
#include "pmtop/events/pmu/probe.h"

/* Lists every event, without trying to open any. */
void inventory_read(const struct pmus *pmus, struct catalog *catalog);

/* Whether an event can be counted for a task, by perf_event or from /proc. */
struct probe_result inventory_probe(const struct pmus *pmus, const char *spec);

/*
 * Tries to open the entry's event, and stores the result in the entry. This can be slow, as the
 * kernel takes tens of milliseconds to close a tracepoint.
 */
void inventory_try(const struct pmus *pmus, struct catalog_entry *entry);

/* Whether a generic event, a sysfs event or a PMU/EVENT/ exists here, even if this user may not
 * count it. */
bool inventory_has(const char *name);

#endif
