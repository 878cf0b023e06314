/* Clocks, in nanoseconds. */
#ifndef PMTOP_SYS_CLOCK_H
#define PMTOP_SYS_CLOCK_H

#include "pmtop/base/util.h"

uint64_t clock_now(void);  /* monotonic */
uint64_t clock_wall(void); /* since the epoch */

uint64_t clock_since_boot(void);

/* The wall time at which the machine booted, steady across calls. */
uint64_t clock_boot(void);

void clock_pause(uint64_t ns);

/* Stays on the CPU, which a counter on trial needs. */
void clock_spin(uint64_t ns);

#endif
