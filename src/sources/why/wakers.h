/*
 * Who ended a thread's waits, and who had the CPU while it was queued. A BPF program sees that, and
 * is loaded only once a process is watched.
 */
#ifndef PMTOP_SOURCES_WHY_WAKERS_H
#define PMTOP_SOURCES_WHY_WAKERS_H

#include "pmtop/model/task.h"

#define WAKERS_MAX 4

/* A task, and how much of the thread's time it is behind. */
struct waker {
	pid_t pid, tid; /* both 0 outside this PID namespace, and both -1 for a timer or a device */
	char name[TASK_NAME_MAX + 1]; /* safe to print. "" unless it has a PID */
	uint64_t ns;		      /* a wait that began before the watch counts from there */
	uint64_t count;
};

struct wakers;

struct wakers *wakers_new(void);
void wakers_free(struct wakers *self);

/* Follows a process's threads from now on, unless it does already. False if BPF is refused. */
bool wakers_watch(struct wakers *self, pid_t pid);

/* Each takes what is new since it was last called for the thread, longest first. */
size_t wakers_take(struct wakers *self, pid_t tid, struct waker out[WAKERS_MAX]);
size_t wakers_take_preemptors(struct wakers *self, pid_t tid, struct waker out[WAKERS_MAX]);

#endif
