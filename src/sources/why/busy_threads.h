/*
 * Without BPF: the threads that keep some CPUs busy, as /proc shows them to anyone. Looking for
 * them takes a fixed share of the time, so where there are many threads they are found later.
 */
#ifndef PMTOP_SOURCES_WHY_BUSY_THREADS_H
#define PMTOP_SOURCES_WHY_BUSY_THREADS_H

#include "sources/why/waker_tally.h"

struct busy_threads;

struct busy_threads *busy_threads_new(void);
void busy_threads_free(struct busy_threads *self);

/* Ends a round, which should last some tens of milliseconds. */
void busy_threads_next_round(struct busy_threads *self);

/*
 * Adds the CPU time in the last round of the threads, other than `tid`, that were in this CPU's run
 * queue at both its ends. Only CPUs that have been asked about are looked at: it returns false
 * until there is something to say of this one.
 */
bool busy_threads_on(struct busy_threads *self, int cpu, pid_t tid, struct waker_tally *tally);

#endif
