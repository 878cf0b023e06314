/* The events that exist only for the whole machine, such as energy. */
#ifndef PMTOP_SOURCES_COUNTERS_UNCORE_H
#define PMTOP_SOURCES_COUNTERS_UNCORE_H

#include "pmtop/events/pmu/plan.h"
#include "pmtop/model/row.h"

struct uncore;

/* NULL if the plan has none. */
struct uncore *uncore_new(const struct plan *plan);
void uncore_free(struct uncore *self);

/* Returns a row with the counts since the last read, or NULL if `self` is NULL. */
struct row *uncore_read(struct uncore *self);

#endif
