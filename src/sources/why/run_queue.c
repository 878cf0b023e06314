#include "sources/why/run_queue.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */

struct run_queue *run_queue_new(struct wakers *wakers)
{
	return (struct run_queue *){ 0 };
}

void run_queue_free(struct run_queue *self)
{
}

struct waker run_queue_explain(struct run_queue *self, pid_t pid, pid_t tid, uint64_t queued_ns,
			       struct why_step *step)
{
	return (struct waker){ 0 };
}
