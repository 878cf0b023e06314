/* Turns a metric of the vendor's tables into one that needs no tables and no other metric. */
#ifndef PMTOP_EVENTS_PMU_VENDOR_METRIC_H
#define PMTOP_EVENTS_PMU_VENDOR_METRIC_H

#include "pmtop/events/eventset.h"
#include "pmtop/events/pmu/sysfs.h"
#include "pmtop/events/vendor/vendor_tables.h"

/*
 * Returns a set of that one metric, under `name`, and of its events. One that can't be counted for
 * a task here has no events, and says why. Fails only if the tables are circular.
 */
struct eventset *vendor_metric_compile(const struct pmus *pmus, const struct vendor_tables *tables,
				       const struct vendor_metric *metric, const char *name,
				       struct error *error);

#endif
