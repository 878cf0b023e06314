/* The vendor's tables for this CPU, which are loaded at first need. Any thread may ask for them. */
#ifndef PMTOP_EVENTS_PMU_TABLES_H
#define PMTOP_EVENTS_PMU_TABLES_H

#include "pmtop/events/vendor/vendor_tables.h"

/*
 * The text of --tables, or "" to ask perf. It is borrowed, and may change until there are threads.
 */
void tables_choose(const char *folder);

/* Checks, without loading them, that the chosen folder holds tables. */
bool tables_check_folder(struct error *error);

/*
 * Returns NULL if the chosen folder is damaged. Where there are only no tables for this CPU, they
 * are empty, and the error says why and how to get some.
 */
const struct vendor_tables *tables_get(struct error *error);

/* Finds no event, and returns false, if the chosen folder is damaged. */
bool tables_find_event(const char *name, const struct vendor_event **events, size_t *count,
		       struct error *error);

void tables_unload(void);

#endif
