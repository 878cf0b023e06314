/* Why a runnable thread has no CPU: a cgroup's quota, or a neighbour. */
#ifndef PMTOP_SOURCES_WHY_RUN_QUEUE_H
#define PMTOP_SOURCES_WHY_RUN_QUEUE_H

#include "pmtop/model/why.h"
#include "sources/why/wakers.h"

struct run_queue;

/* It borrows `wakers`. */
struct run_queue *run_queue_new(struct wakers *wakers);
void run_queue_free(struct run_queue *self);

/*
 * The kernel tells of throttling only at the end of a quota's period. Until then this is false, and
 * queued time that is explained would be taken for a wait behind neighbours.
 */
bool run_queue_is_ready(struct run_queue *self, pid_t pid, pid_t tid);

/*
 * For a thread that has been queued for `queued_ns` since the last call: sets the step's kind,
 * object, quota and gaps. Returns the thread that had the CPU, or one with a pid of 0. It is cheap
 * enough for every sample.
 */
struct waker run_queue_explain(struct run_queue *self, pid_t pid, pid_t tid, uint64_t queued_ns,
			       struct why_step *step);

#endif
