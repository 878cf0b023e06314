/* The default source: perf_event groups on each task. */
#ifndef PMTOP_SOURCES_PERTASK_PERTASK_H
#define PMTOP_SOURCES_PERTASK_PERTASK_H

#include "pmtop/linux/child.h"
#include "pmtop/model/source.h"

/*
 * Given a command that is held before its exec, the source counts only that command's tree. The
 * command must outlive the source.
 */
struct source *pertask_new(const struct child *child);

#endif
