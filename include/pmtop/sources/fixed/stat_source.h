/*
 * The source for a fixed target: that of stat, compare or the top-down tree. Its frames have parts
 * in place of rows of tasks. The first part has the machine-wide events too.
 */
#ifndef PMTOP_SOURCES_FIXED_STAT_SOURCE_H
#define PMTOP_SOURCES_FIXED_STAT_SOURCE_H

#include "pmtop/model/source.h"
#include "pmtop/sources/fixed/stat_target.h"

/*
 * A new generation of the request attaches to the next run of the command. Beginning again leaves
 * what came before out of the summary.
 */
struct source *stat_source_new(const struct stat_target *target);

#endif
