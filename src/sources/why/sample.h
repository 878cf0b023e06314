/* Looks at what threads do right now, and keeps their times from the kernel's accounts. */
#ifndef PMTOP_SOURCES_WHY_SAMPLE_H
#define PMTOP_SOURCES_WHY_SAMPLE_H

#include "sources/why/watched.h"

/* Does nothing a second time in a round. Returns false if the thread is gone. */
bool sample_thread(struct watch *watch, struct watched_thread *thread);

/* Only starts its accounts. */
void sample_start(struct watched_thread *thread);

/* Whether it has stayed in the wait that its last sample found. */
bool sample_is_current(const struct watched_thread *thread);

/* Samples a process's stacks on the CPU, and counts it, from now on. */
void sample_on_cpu(struct watch *watch, struct watched_process *process);

/*
 * Asks who ends the wait that the thread is in, which has that key. Returns the thread that has
 * done so before; or else 0, and adds to `gaps` why there is none.
 */
pid_t sample_waker(struct watch *watch, struct watched_thread *thread, uint64_t key,
		   unsigned *gaps);

/* Why the waker that was last asked for is not known; or 0. */
unsigned sample_waker_gap(const struct watched_thread *thread);

#endif
