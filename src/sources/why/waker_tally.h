/* The few tasks that are behind most of a thread's waiting. Start from all zeros. */
#ifndef PMTOP_SOURCES_WHY_WAKER_TALLY_H
#define PMTOP_SOURCES_WHY_WAKER_TALLY_H

#include "pmtop/model/task.h"

/* A task, and how much of the thread's time it is behind. */
struct waker {
	pid_t pid, tid; /* both 0 outside this PID namespace, and both -1 for a timer or a device */
	bool hidden;	/* its ids are 0 as it is another user's, which /proc doesn't show */
	char name[TASK_NAME_MAX + 1]; /* safe to print. "" unless it has a PID */
	uint64_t ns;		      /* a wait that began before the watch counts from there */
	uint64_t count;
};

struct waker_tally {
	struct waker items[8]; /* longest first. When it is full, the last gives way */
	size_t count;
	uint64_t ns; /* of all that were added */
};

void waker_tally_add(struct waker_tally *self, const struct waker *waker);
void waker_tally_merge(struct waker_tally *self, const struct waker_tally *added);

/* Halves its times, so that what comes later weighs more. */
void waker_tally_fade(struct waker_tally *self);

#endif
