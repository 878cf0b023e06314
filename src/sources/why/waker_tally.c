#include "sources/why/waker_tally.h"

static bool is_same(const struct waker *a, const struct waker *b)
{
	return a->pid == b->pid && a->tid == b->tid && a->hidden == b->hidden;
}

void waker_tally_add(struct waker_tally *self, const struct waker *waker)
{
	struct waker sum = *waker;
	size_t at = 0;

	self->ns += waker->ns;
	while (at < self->count && !is_same(&self->items[at], waker))
		at++;
	if (at < self->count) {
		sum.ns += self->items[at].ns;
		sum.count += self->items[at].count;
	} else if (at < ARRAY_SIZE(self->items)) {
		self->count++;
	} else {
		at--;
	}
	for (; at && self->items[at - 1].ns < sum.ns; at--)
		self->items[at] = self->items[at - 1];
	self->items[at] = sum;
}

void waker_tally_merge(struct waker_tally *self, const struct waker_tally *added)
{
	uint64_t ns = self->ns + added->ns;

	for (size_t i = 0; i < added->count; i++)
		waker_tally_add(self, &added->items[i]);
	self->ns = ns;
}

void waker_tally_fade(struct waker_tally *self)
{
	self->ns /= 2;
	for (size_t i = 0; i < self->count; i++)
		self->items[i].ns /= 2;
}
