/* A process is idle only if work has a way to reach it. */
#ifndef PMTOP_SOURCES_WHY_WAY_IN_H
#define PMTOP_SOURCES_WHY_WAY_IN_H

#include "sources/why/watched.h"

/*
 * Whether this thread and all the others of its program have, at one moment, waited without a time
 * limit for what only another of them can do.
 */
bool way_in_is_missing(const struct watch *watch, const struct watched_thread *thread);

/* Python's locks are semaphores, and Java's are condition variables. Others of these await work. */
bool way_in_may_be_lock(const struct watched_thread *thread);

/* Whether a thread of the process waits for input other than what may be a server's answer. */
bool way_in_takes_input(const struct watched_process *process);

#endif
