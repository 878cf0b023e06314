/* Encodes the terms between the slashes in pmu/term=value,.../, using their formats in sysfs. */
#ifndef PMTOP_EVENTS_PMU_TERMS_H
#define PMTOP_EVENTS_PMU_TERMS_H

#include "pmtop/base/error.h"
#include "pmtop/events/pmu/event.h"

/* The names in one of a PMU's folders, without the files that only describe an event. */
void terms_list(const struct pmu *pmu, const char *folder, struct names *names);

/*
 * Looks for an alias (a named event in the PMU's sysfs folder), ignoring case, and copies its name
 * as sysfs spells it.
 */
bool terms_find_alias(const struct pmu *pmu, const char *name, char *out, size_t size);

/*
 * Whether a term is about an event's name or its sampling, and so changes nothing that is counted.
 */
bool terms_is_for_perf(const char *name);

/* Adds a variant for this PMU to the encoding. An alias also sets the scale and unit. */
bool terms_encode(const struct pmus *pmus, const struct pmu *pmu, const char *terms,
		  struct encoding *encoding, struct error *error);

#endif
