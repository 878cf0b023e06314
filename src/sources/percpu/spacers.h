/*
 * Keeps the rotation of a CPU's groups out of step with the scheduler.
 *
 * The kernel rotates a CPU's groups once a tick, and the scheduler switches busy tasks at ticks
 * too. With two groups and two tasks, each task is then only ever counted by one group. A spacer is
 * an event that takes a turn in the rotation but uses no counter, so the group after it stays on
 * for another tick. Enough spacers make a rotation last a prime number of ticks, so that every task
 * is counted by every group.
 */
#ifndef PMTOP_SOURCES_PERCPU_SPACERS_H
#define PMTOP_SOURCES_PERCPU_SPACERS_H

#include "pmtop/events/pmu/plan.h"

#define SPACERS_MAX 24
#define SPACING_LEVEL_MAX 3

/* Zero-initialize it. */
struct spacers {
	int fds[SPACERS_MAX];
	size_t count;
	unsigned level; /* 0 adds none; each higher one makes the rotation the next prime */
};

/* Call this before opening each of a CPU's groups. A spacer that fails to open is left out. */
void spacers_open(struct spacers *spacers, int cpu, const struct plan *plan,
		  const struct group *group);
void spacers_close(struct spacers *spacers);

#endif
