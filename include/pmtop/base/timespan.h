/*
 * The times in a recording. They can go back, when the clock is set or files are joined, so a place
 * in a recording is a position: nanoseconds that only increase. Where the times are all in order,
 * a position is the time itself.
 */
#ifndef PMTOP_BASE_TIMESPAN_H
#define PMTOP_BASE_TIMESPAN_H

#include "pmtop/base/util.h"

/* A stretch whose frames are in order of time. Times are nanoseconds since the epoch. */
struct time_segment {
	uint64_t first_ns, last_ns; /* the ends of its first and last intervals */
	uint64_t lead_ns;	    /* the length of its first interval */
	uint64_t position;	    /* of first_ns */
};

struct timespan {
	uint64_t first, last;		     /* positions */
	const struct time_segment *segments; /* in order of position */
	size_t count;			     /* at least 1 */
};

/* Gives segments that are in the order of playing their positions. The result borrows them. */
struct timespan timespan_make(struct time_segment *segments, size_t count);

/* The index of the first segment that doesn't end before a position, or else of the last. */
size_t timespan_find(const struct timespan *span, uint64_t position);

/* These convert between a time and a position within one segment. */
uint64_t time_segment_position(const struct time_segment *segment, uint64_t time_ns);
uint64_t time_segment_time(const struct time_segment *segment, uint64_t position);

uint64_t timespan_time_at(const struct timespan *span, uint64_t position);

/* Which of `count` equal parts between two positions holds this one, or else is nearest to it. */
size_t timespan_part_at(uint64_t first, uint64_t last, uint64_t position, size_t count);

#endif
