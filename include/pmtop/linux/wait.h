/* The one call in which the engine sleeps. */
#ifndef PMTOP_LINUX_WAIT_H
#define PMTOP_LINUX_WAIT_H

#include "pmtop/base/util.h"

/*
 * Sleeps until `interrupt` or one of the others can be read, or until clock_now() reaches the
 * deadline. Returns whether `interrupt`, which may be -1, can be read.
 */
bool wait_readable(int interrupt, const int *others, size_t count, uint64_t deadline);

#endif
