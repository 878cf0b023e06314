/* The events that a machine offers. One thread may try them while another reads the results. */
#ifndef PMTOP_MODEL_CATALOG_H
#define PMTOP_MODEL_CATALOG_H

#include <stdatomic.h>

#include "pmtop/model/reading.h"

struct catalog_entry {
	char *name, *help;
	const char *kind;
	atomic_bool wanted; /* someone is waiting for its result */
	atomic_int status;  /* an enum status; pending until it has been tried */
	char *reason;	    /* set before a status other than ok */
};

struct catalog {
	struct catalog_entry *entries;
	size_t count;
};

void catalog_add(struct catalog *catalog, const char *name, const char *kind, const char *help);
void catalog_free(struct catalog *catalog);

/* Whether each word of the text is in its name, kind or description. */
bool catalog_matches(const struct catalog_entry *entry, const char *text);

/* Up to three names within a few typing mistakes of this one, with commas; or "". */
void catalog_nearest(const struct catalog *catalog, const char *name, char *out, size_t size);

#endif
