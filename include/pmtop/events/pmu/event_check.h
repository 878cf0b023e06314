/* Checks the events that a user asks for against those that this machine has. */
#ifndef PMTOP_EVENTS_PMU_EVENT_CHECK_H
#define PMTOP_EVENTS_PMU_EVENT_CHECK_H

#include "pmtop/events/pmu/inventory.h"

/* Checks an event's spelling. The error suggests events with similar names. */
bool event_check(const char *spec, struct error *error);
bool event_check_set(const struct eventset *set, struct error *error);

/*
 * False if none of the set's events can be counted here. It tries only hardware events that are
 * quick to try, and takes any other event to work.
 */
bool event_check_can_count(const struct pmus *pmus, const struct eventset *set);

#endif
