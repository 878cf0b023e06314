/* Parses a time within a recording, as a user writes it. */
#ifndef PMTOP_BASE_TIME_SPEC_H
#define PMTOP_BASE_TIME_SPEC_H

#include "pmtop/base/error.h"

/* A recording's start, current position and end, in nanoseconds since the epoch. */
struct timespan {
	uint64_t first, now, last;
};

/*
 * Accepts a local time ("03:00", "03:00:15" or "2026-12-25 03:00"), the same in UTC with a Z at the
 * end, an offset from the current position ("+90s", "-5m" or "+2h"), or a percentage of the
 * recording ("50%").
 */
bool time_spec_parse(const char *text, const struct timespan *span, uint64_t *time_ns,
		     struct error *error);

#endif
