/*
 * Who ended a thread's waits, and who had the CPU while it was queued. A BPF program sees that, and
 * is loaded only once a process is watched. A caller who is not root may watch only their own.
 */
#ifndef PMTOP_SOURCES_WHY_WAKERS_H
#define PMTOP_SOURCES_WHY_WAKERS_H

#include "sources/why/waker_tally.h"

struct wakers;

struct wakers *wakers_new(void);
void wakers_free(struct wakers *self);

/*
 * Follows the sleeps of a process's threads from now on, unless it does already. False if BPF is
 * refused, or the process is another user's. The first call takes some tens of milliseconds.
 */
bool wakers_watch(struct wakers *self, pid_t pid);

/* Who ended most of the thread's sleep since the last call for it. Its count is 0 for nobody. */
struct waker wakers_take(struct wakers *self, pid_t tid);

/* The same two for its waits for a CPU. The second adds to `tally`. */
bool wakers_watch_queues(struct wakers *self, pid_t pid);
void wakers_take_neighbours(struct wakers *self, pid_t tid, struct waker_tally *tally);

#endif
