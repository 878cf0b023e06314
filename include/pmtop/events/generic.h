/* The events that the kernel names the same way on every CPU, as perf spells them. */
#ifndef PMTOP_EVENTS_GENERIC_H
#define PMTOP_EVENTS_GENERIC_H

#include "pmtop/base/util.h"
#include "pmtop/events/account.h"

struct generic_event {
	const char *name, *alias; /* the alias may be NULL */
	const char *label, *help;
	uint32_t type;
	uint64_t config;
	enum account account; /* if it is one, it has no type or config */
};

extern const struct generic_event generic_events[];
extern const size_t generic_event_count;

/* Finds an event by name or alias, ignoring case and anything after a colon. May return NULL. */
const struct generic_event *generic_find(const char *spec);

/* Whether two specs are of one generic event, by either of its names, with the same modifiers. */
bool generic_same(const char *a, const char *b);

/* The config of a cache event such as L1-dcache-load-misses. */
bool generic_find_cache(const char *name, uint64_t *config);

/* Whether the event is cycles, cpu-clock or task-clock. */
bool generic_measures_time(const char *spec);

/* Whether it counts nanoseconds of CPU time. */
bool generic_is_clock(const char *spec);

/* ACCOUNT_NONE for an event of perf_event. */
enum account generic_account(const char *spec);

/* Whether the event counts nanoseconds. */
bool generic_is_time(const char *spec);

/* PERF_COUNT_SW_CGROUP_SWITCHES, which the headers of Linux before 5.13 lack. */
#define GENERIC_CGROUP_SWITCHES 11

#endif
