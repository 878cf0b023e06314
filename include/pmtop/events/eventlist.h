/*
 * Parses perf's event list syntax: a,b:u,{c,pmu/x=1,name=y/}:k. The code in pmu/ works out what
 * each event means.
 */
#ifndef PMTOP_EVENTS_EVENTLIST_H
#define PMTOP_EVENTS_EVENTLIST_H

#include "pmtop/events/eventset.h"

/* Adds a list's events and groups to a set. On an error, those before it remain in the set. */
bool eventlist_parse(struct eventset *set, const char *list, struct error *error);

/* Returns an event's name: its name= term, or else the whole spec. The caller frees it. */
char *eventlist_key(const char *spec);

/* The rest of such an event is a path and a function, in which a slash starts no terms. */
#define UPROBE_PREFIX "uprobe:"

/* A tracepoint with a filter is written as: syscalls:sys_enter_write if fd==1 */
#define EVENT_FILTER_JOINT " if "

/* Adds a list with this filter on each event. One whose name is taken becomes NAME.2, and so on. */
bool eventlist_parse_filtered(struct eventset *set, const char *list, const char *filter,
			      struct error *error);

struct event_order {
	size_t *items; /* indexes in a set. The caller frees the array */
	size_t count;
};

/*
 * Appends where a list's events went in a set, as often as they are listed. `filter` may be NULL.
 */
void eventlist_locate(const struct eventset *set, const char *list, const char *filter,
		      struct event_order *order);

/* Gives the events that a pattern such as sched:sched_wak* stands for. The caller frees them. */
typedef bool eventlist_expander(const char *pattern, char ***specs, size_t *count,
				struct error *error);

/* Until this is called, wildcards are left as they are. */
void eventlist_set_expander(eventlist_expander *expander);

#endif
