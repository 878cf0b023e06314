/* The metrics that can be asked for by name: those of the sets, and then the vendor's. */
#ifndef PMTOP_EVENTS_PMU_METRIC_LIBRARY_H
#define PMTOP_EVENTS_PMU_METRIC_LIBRARY_H

#include "pmtop/events/catalog.h"
#include "pmtop/events/setlist.h"

/*
 * Adds the metrics of a list such as "ipc,TopdownL2". A set's name stands for those that it shows.
 */
bool metric_library_add(const struct setlist *sets, struct eventset *set, const char *names,
			struct error *error);

/* Adds an entry for each metric, and for each of the vendor's groups. Fails for damaged tables. */
bool metric_library_list(const struct setlist *sets, struct catalog *catalog, struct error *error);

/* What adding a metric or a group to a set would do. */
struct metric_cost {
	struct error refusal; /* has a kind if it can't be added, or would have no value */
	size_t events;	      /* that it needs */
	int coverage; /* the least that the whole set would have, in percent; 0 unless it was tried
		       */
};

/* With `trial`, opens the events on pmtop itself, which takes milliseconds. `set` may be NULL. */
struct metric_cost metric_library_cost(const struct setlist *sets, const struct eventset *set,
				       const char *name, bool trial);

#endif
