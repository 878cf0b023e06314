/* One event's count over one interval, or why there is none. */
#ifndef PMTOP_MODEL_READING_H
#define PMTOP_MODEL_READING_H

#include "pmtop/events/layout.h"

/* Why a count that is ok is known to be inexact. CAVEAT_COUNTERS_HELD explains starved ones too. */
enum caveat {
	CAVEAT_NONE,
	CAVEAT_RACE,
	CAVEAT_THREADS,
	CAVEAT_MEMBERS,
	CAVEAT_SHORT_LIVED,
	CAVEAT_DETACHED,
	CAVEAT_LATE_READ,
	CAVEAT_ONE_CORE_TYPE,
	CAVEAT_SHARED_CORE_TYPES,
	CAVEAT_PERF_METRICS,
	CAVEAT_COUNTERS_HELD,
	CAVEAT_DIFFERENCE,
	CAVEAT_MOVED,
	CAVEAT_SAMPLED,
	CAVEAT_TICKS,
	CAVEAT_STILL_QUEUED,
	CAVEAT_QUOTA_SHARE,
	CAVEAT_STALLS_DENIED,
	CAVEAT_STALLS_UNKNOWN,
	CAVEAT_INTERVALS,
	CAVEAT_NOT_INHERITED,
	CAVEAT_UNRECORDED,
	CAVEAT_UNWAITED,
	CAVEAT_SURVIVORS,
	CAVEAT_PARTIAL, /* only in a cell; its row has the flag */
	CAVEAT_COUNT
};

/* No field is above INT64_MAX. */
struct reading {
	uint64_t raw;	     /* what the kernel counted */
	uint64_t count;	     /* the estimate for all of enabled_ns */
	uint64_t total;	     /* the sum of `count` since counting began; see engine/totals.h */
	uint64_t enabled_ns; /* CPU time while attached */
	uint64_t running_ns; /* the part of enabled_ns in which it had a counter */
	uint64_t missed_ns;  /* CPU time in which it was not attached; see row_reading() */
	enum status status;
	enum caveat caveat;
};

const char *caveat_name(enum caveat caveat);

/* The caveat of a sum that gains a reading. That of a lower bound outranks the others. */
enum caveat caveat_merge(enum caveat sum, enum caveat added);
const char *caveat_reason(enum caveat caveat);

/* Whether the true count can only be higher. */
bool caveat_is_lower_bound(enum caveat caveat);

/* Whether `count` means anything. */
static inline bool reading_has_count(const struct reading *reading)
{
	return reading->status == STATUS_OK || reading->status == STATUS_IDLE;
}

/* Why a reading of this slot is missing or inexact; NULL if it is neither. */
const char *reading_reason(const struct layout *layout, size_t slot, const struct reading *reading);

/* The share of the time in which the event was counted, from 0 to 1. */
double reading_coverage(const struct reading *reading);

/* count * enabled / running, never below count or above INT64_MAX. */
uint64_t reading_scale(uint64_t count, uint64_t enabled_ns, uint64_t running_ns);

/* Whether an event had a counter for long enough that an estimate for the rest means anything. */
bool reading_can_scale(uint64_t enabled_ns, uint64_t running_ns);

/* A reading with its estimate worked out: ok, or starved where it can't be scaled. */
struct reading reading_make(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns);

/*
 * Marks a sum that may have missed short-lived tasks. Its count is not scaled up, as those are
 * seldom like the tasks that were seen.
 */
void reading_mark_unseen(struct reading *reading);

/* Adds up the readings of several tasks. Start from all zeros. */
struct accumulator {
	struct reading sum; /* its count is of the tasks that ran long enough to scale alone */
	uint64_t alone_ns;
	uint64_t pool_raw, pool_enabled_ns, pool_running_ns; /* the other tasks */
	unsigned statuses;				     /* a bit for each one seen */
	bool one_core_type;  /* some of the time was on cores that lack the event */
	bool denied_sleeper; /* matters only if there is nothing else */
};

void accumulator_add(struct accumulator *accumulator, const struct reading *reading);
struct reading accumulator_finish(const struct accumulator *accumulator);

#endif
