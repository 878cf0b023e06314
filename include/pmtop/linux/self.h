/* pmtop's own process: its user, capabilities, limits and CPU affinity. */
#ifndef PMTOP_LINUX_SELF_H
#define PMTOP_LINUX_SELF_H

#include <sys/types.h>

#include "pmtop/linux/privilege.h"

uid_t self_uid(void);

/* Whether a CAP_ constant is in effect in the calls that count. */
bool self_capable(int capability);

/* Raises the soft limit on descriptors to the hard one, and returns it. */
size_t self_raise_descriptor_limit(void);

/* RLIMIT_MEMLOCK, in bytes. */
uint64_t self_locked_memory_limit(void);

/* Pins the calling thread to one CPU until self_unpin(). Fails if it may not run on that CPU. */
bool self_pin(int cpu);
void self_unpin(void);

/* Some tens of microseconds of work that mispredicts branches and misses the caches and the TLB. */
void self_exercise(void);

#endif
