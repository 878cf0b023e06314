/* The default source: perf_event groups on each task. */
#ifndef PMTOP_PERTASK_PERTASK_H
#define PMTOP_PERTASK_PERTASK_H

#include "pmtop/model/source.h"
#include "pmtop/sys/child.h"

/*
 * Given a command that is held before its exec, the source counts only that command's tree. The
 * command must outlive the source.
 */
struct source *pertask_new(const struct child *child);

#endif
