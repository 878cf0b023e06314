/* Which threads of a process to sample in a round, so that its cost is bounded however many. */
#ifndef PMTOP_SOURCES_WHY_TURN_H
#define PMTOP_SOURCES_WHY_TURN_H

#include "sources/why/watched.h"

#define TURN_THREADS_MAX 96

/* The threads of a process whose turn it is. */
struct turn {
	struct watched_thread *threads[TURN_THREADS_MAX];
	size_t count;
	bool has_more; /* some have never had one */
};

/*
 * Reads a process's clock, finds its new threads, and chooses which to sample: all of a few, and of
 * many, mostly those that have run lately. A second call in a round chooses none.
 */
void turn_take(struct watch *watch, struct watched_process *process, struct turn *turn);

/* Only starts to follow its clock. */
void turn_start(struct watched_process *process);

#endif
