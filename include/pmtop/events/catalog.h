/* The events that a machine offers. One thread may probe them while another reads the results. */
#ifndef PMTOP_EVENTS_CATALOG_H
#define PMTOP_EVENTS_CATALOG_H

#include <stdatomic.h>

#include "pmtop/events/status.h"

/* The kinds of entry that are no events. */
#define CATALOG_METRIC "metric"
#define CATALOG_GROUP "group"

struct catalog_entry {
	char *name, *help;
	const char *kind;
	atomic_bool wanted; /* someone is waiting for its result */
	atomic_int status;  /* an enum status; pending until the event has been probed */
	char *reason;	    /* written before `status` is set to a failure */

	/* Of a metric or a group: the least coverage, in percent, that the set `cost_for` would
	 * have. */
	atomic_int coverage;
	const void *_Atomic cost_for;
};

struct catalog {
	struct catalog_entry *entries;
	size_t count;
};

void catalog_add(struct catalog *catalog, const char *name, const char *kind, const char *help);
void catalog_free(struct catalog *catalog);

bool catalog_is_event(const struct catalog_entry *entry);

/* Whether every word of the text occurs in the entry's name, kind or description. */
bool catalog_matches(const struct catalog_entry *entry, const char *text);

/*
 * Writes up to three names that are within a few typing mistakes of `name`, separated by commas.
 * Writes "" if there are none.
 */
void catalog_nearest(const struct catalog *catalog, const char *name, char *out, size_t size);

#endif
