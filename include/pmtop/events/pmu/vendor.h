/* Encodes vendors' event names with libpfm4, which is loaded at first use. Thread-safe. */
#ifndef PMTOP_EVENTS_PMU_VENDOR_H
#define PMTOP_EVENTS_PMU_VENDOR_H

#include "pmtop/events/catalog.h"
#include "pmtop/events/vendor/vendor_tables.h"
#include "pmtop/linux/perf.h"

bool vendor_is_installed(void);

/* Takes names in either case, with unit masks after ':' or '.'. Fills type and the configs. */
bool vendor_encode(const char *name, union perf_attr *attr);

/* libpfm4's name for this CPU, or NULL if it doesn't know it. */
const char *vendor_model(void);

/* Adds this CPU's events, as event.umask in lower case, except those in `known`, if any. */
void vendor_list(struct catalog *catalog, const struct vendor_tables *known);

#endif
