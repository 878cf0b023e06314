/* Parses a time within a recording, as a user writes it. */
#ifndef PMTOP_BASE_TIME_SPEC_H
#define PMTOP_BASE_TIME_SPEC_H

#include "pmtop/base/error.h"
#include "pmtop/base/timespan.h"

/* The positions that "+5m" and "-5m" count from. */
struct time_origins {
	uint64_t forward, backward;
};

/*
 * Accepts a time of day, a date or both ("03:00", "2026-12-25", "2026-12-25 03:00:15"), which are
 * local unless they end in Z or an offset ("+01:00"); seconds since the epoch ("@1798167600"); a
 * distance ("+90s", "-5m"); or a percentage ("50%"). A time that the recording has twice means the
 * first. One after the recording's end gives a position after it.
 */
bool time_spec_parse(const char *text, const struct timespan *span,
		     const struct time_origins *origins, uint64_t *position, struct error *error);

#endif
