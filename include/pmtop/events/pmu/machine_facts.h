/* What a formula can ask about this machine: perf's #constants, has_event() and the like. */
#ifndef PMTOP_EVENTS_PMU_MACHINE_FACTS_H
#define PMTOP_EVENTS_PMU_MACHINE_FACTS_H

#include "pmtop/base/error.h"

/* A formula_oracle. A constant that this machine doesn't tell is NaN. */
bool machine_fact(const char *name, const char *argument, double *value, struct error *error);

#endif
