/*
 * Clocks, in nanoseconds. perf_event and BPF know nothing of time namespaces, so these leave out a
 * namespace's offsets too.
 */
#ifndef PMTOP_LINUX_CLOCK_H
#define PMTOP_LINUX_CLOCK_H

#include "pmtop/base/util.h"

uint64_t clock_now(void);  /* monotonic */
uint64_t clock_wall(void); /* since the epoch */

uint64_t clock_since_boot(void);

/* The wall time at which the machine booted. Every call returns the same value. */
uint64_t clock_boot(void);

/* What this time namespace adds to a time since boot, modulo 2^64. */
uint64_t clock_boot_offset(void);

void clock_pause(uint64_t ns);

/* Busy-waits. A trial run needs this, as a task's counters advance only while it is on a CPU. */
void clock_spin(uint64_t ns);

#endif
