/*
 * Parses perf's event list syntax: a,b:u,{c,pmu/x=1,name=y/}:k. The code in pmu/ works out what
 * each event means.
 */
#ifndef PMTOP_MODEL_EVENTLIST_H
#define PMTOP_MODEL_EVENTLIST_H

#include "pmtop/model/eventset.h"

/* Adds a list's events and groups to a set. On an error, those before it remain in the set. */
bool eventlist_parse(struct eventset *set, const char *list, struct error *error);

/* Returns an event's name: its name= term, or else the whole spec. The caller frees it. */
char *eventlist_key(const char *spec);

#endif
