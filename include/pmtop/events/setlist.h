/* The event sets that a user can choose from, in tab order. */
#ifndef PMTOP_EVENTS_SETLIST_H
#define PMTOP_EVENTS_SETLIST_H

#include "pmtop/events/eventset.h"

struct setlist {
	struct eventset **items;
	size_t count;
};

/* Returns the set's index, or -1. */
int setlist_find(const struct setlist *list, const char *name);

/* Returns the set of that name, or the first set if there is none. */
struct eventset *setlist_choose(const struct setlist *list, const char *name);

/* Takes over the caller's reference, replacing a set of the same name. Returns the index. */
size_t setlist_put(struct setlist *list, struct eventset *set);

void setlist_free(struct setlist *list);

#endif
