/* A point in a recording, as a person writes it. */
#ifndef PMTOP_BASE_TIME_SPEC_H
#define PMTOP_BASE_TIME_SPEC_H

#include "pmtop/base/error.h"

/* Wall times, in nanoseconds. */
struct timespan {
	uint64_t first, now, last;
};

/*
 * Takes a local "03:00", "03:00:15" or "2026-12-25 03:00", the same in UTC with a Z, a step from
 * now such as "+90s", "-5m" or "+2h", or a share such as "50%".
 */
bool time_spec_parse(const char *text, const struct timespan *span, uint64_t *time_ns,
		     struct error *error);

#endif
