/* Vendors' event names, through libpfm4, which is started at first use. Thread-safe. */
#ifndef PMTOP_PMU_VENDOR_H
#define PMTOP_PMU_VENDOR_H

#include "pmtop/sys/perf.h"

/* Takes names in either case, with unit masks after ':' or '.'. Fills type and the configs. */
bool vendor_encode(const char *name, union perf_attr *attr);

#endif
