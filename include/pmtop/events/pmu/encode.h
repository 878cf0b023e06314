/* Turns an event in perf's syntax into the attributes that perf_event_open takes. */
#ifndef PMTOP_EVENTS_PMU_ENCODE_H
#define PMTOP_EVENTS_PMU_ENCODE_H

#include "pmtop/base/error.h"
#include "pmtop/events/pmu/event.h"

/*
 * Fails only if the event is misspelt. The encoding borrows from `pmus`. Free it even on failure.
 */
bool encode_event(const struct pmus *pmus, const char *spec, struct encoding *encoding,
		  struct error *error);
void encoding_free(struct encoding *encoding);

/*
 * Replaces a generic event with an Arm PMU's own equivalent, and returns whether there is one.
 * Before Linux 6.6, hybrid CPUs need this for every generic event, and cores without
 * pc_write_retired need it for branches.
 */
bool encode_native(const struct pmus *pmus, struct variant *variant);

#endif
