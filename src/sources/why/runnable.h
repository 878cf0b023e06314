/* The steps of threads that run, or would if they had a CPU. */
#ifndef PMTOP_SOURCES_WHY_RUNNABLE_H
#define PMTOP_SOURCES_WHY_RUNNABLE_H

#include "sources/why/watched.h"

/* Whether its running is only the ticking of an idle process's timers. */
bool runnable_is_housekeeping(const struct watched_thread *thread);

/* Gives a step the hottest path and the counts of its task since a time. */
void runnable_add_hottest(struct watch *watch, struct why_step *step, uint64_t since);

/* Makes a step that of a thread that is WHY_QUEUED or WHY_THROTTLED. */
void runnable_set_queued(struct why_step *step, const struct watched_thread *thread,
			 enum why_kind kind);

/* Adds to a finding's chain the task that had the thread's CPU, if that is known. */
void runnable_add_neighbour(struct watch *watch, struct finding *finding,
			    const struct watched_thread *thread, uint64_t since);

/* For a chain whose last step was found runnable: says if it ran, and where, or who had its CPU. */
void runnable_end_chain(struct watch *watch, struct finding *finding, uint64_t since);

#endif
