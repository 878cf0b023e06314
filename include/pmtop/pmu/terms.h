/* The terms between a PMU's slashes, as sysfs defines them. */
#ifndef PMTOP_PMU_TERMS_H
#define PMTOP_PMU_TERMS_H

#include "pmtop/base/error.h"
#include "pmtop/pmu/event.h"

/* The names in one of a PMU's folders, without the files that only describe an event. */
void terms_list(const struct pmu *pmu, const char *folder, struct names *names);

/* Copies the name of the PMU's alias, in its own letter case. */
bool terms_find_alias(const struct pmu *pmu, const char *name, char *out, size_t size);

/* Adds a variant for this PMU, and takes the scale and unit of its alias. */
bool terms_encode(const struct pmus *pmus, const struct pmu *pmu, const char *terms,
		  struct encoding *encoding, struct error *error);

#endif
