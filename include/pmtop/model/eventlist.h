/* perf's list syntax: a,b:u,{c,pmu/x=1,name=y/}:k. What each event means is for pmu/ to say. */
#ifndef PMTOP_MODEL_EVENTLIST_H
#define PMTOP_MODEL_EVENTLIST_H

#include "pmtop/model/eventset.h"

/* Adds a list's events and groups to a set. On a mistake, those before it have been added. */
bool eventlist_parse(struct eventset *set, const char *list, struct error *error);

/* The name that a list gives an event: its name= term, or else its spelling. Free it. */
char *eventlist_key(const char *spec);

#endif
