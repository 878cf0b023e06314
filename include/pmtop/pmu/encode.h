/* From an event in perf's syntax to the attributes that the kernel takes. */
#ifndef PMTOP_PMU_ENCODE_H
#define PMTOP_PMU_ENCODE_H

#include "pmtop/base/error.h"
#include "pmtop/pmu/event.h"

/* Fails only for a wrong spelling. The encoding borrows from `pmus`. Free it either way. */
bool encode_event(const struct pmus *pmus, const char *spec, struct encoding *encoding,
		  struct error *error);
void encoding_free(struct encoding *encoding);

/* Swaps a generic event for an Arm PMU's own. Before Linux 6.6, hybrids need that for all of them,
 * and cores without pc_write_retired for branches. */
bool encode_native(const struct pmus *pmus, struct variant *variant);

#endif
