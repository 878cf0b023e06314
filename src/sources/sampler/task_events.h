/*
 * Keeps sampling events on one process at little cost to it, for a user who may not sample whole
 * CPUs. Of many threads, only those that are seen running get them. A clock's timer is started and
 * stopped at each switch, so a process that switches very often has them only now and then.
 */
#ifndef PMTOP_SOURCES_SAMPLER_TASK_EVENTS_H
#define PMTOP_SOURCES_SAMPLER_TASK_EVENTS_H

#include "pmtop/linux/proc.h"
#include "sources/sampler/sampling_events.h"

/* Set the first five, and zero the rest. */
struct task_events {
	struct sampling_events *events;
	struct profile_task task;
	size_t cpus;
	bool inherits;	 /* as a plan's inherit_thread */
	unsigned weight; /* how many periods each of its latest samples stands for; 1 at first */

	/* Private. */
	bool by_thread, rests;
	struct pids chosen; /* the threads that have been seen running */
	struct pids unseen; /* those that this round of the search has yet to look at */
	uint64_t search_at, opened_at, review_at;
	uint64_t cpu_ns, timeslices; /* at the last review */
};

/* Returns 0 or -errno. Close it either way. */
int task_events_open(struct task_events *self, size_t threads);
void task_events_close(struct task_events *self);

/* Call it some twenty times a second. Returns whether the events are back after a rest. */
bool task_events_follow(struct task_events *self);

#endif
