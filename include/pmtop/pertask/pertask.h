/* The default source: perf_event groups on each task. */
#ifndef PMTOP_PERTASK_PERTASK_H
#define PMTOP_PERTASK_PERTASK_H

#include "pmtop/model/source.h"
#include "pmtop/sys/child.h"

/* With a held command, which must outlive it, it watches only that command's tree. */
struct source *pertask_new(const struct child *child);

#endif
