/* uprobe:FILE:FUNCTION, which counts a function's calls through the kernel's uprobe PMU. */
#ifndef PMTOP_EVENTS_PMU_UPROBE_H
#define PMTOP_EVENTS_PMU_UPROBE_H

#include "pmtop/base/error.h"
#include "pmtop/linux/perf.h"

/* Sets the file and the offset in it. The caller sets the type. */
bool uprobe_encode(const char *name, union perf_attr *attr, struct error *error);

#endif
