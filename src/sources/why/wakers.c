#include "sources/why/wakers.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */

struct wakers *wakers_new(void)
{
	return (struct wakers *){ 0 };
}

void wakers_free(struct wakers *self)
{
}

bool wakers_watch(struct wakers *self, pid_t pid)
{
	return (bool){ 0 };
}

size_t wakers_take(struct wakers *self, pid_t tid, struct waker out[WAKERS_MAX])
{
	return (size_t){ 0 };
}

size_t wakers_take_preemptors(struct wakers *self, pid_t tid, struct waker out[WAKERS_MAX])
{
	return (size_t){ 0 };
}
