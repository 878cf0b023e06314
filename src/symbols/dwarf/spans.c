#include "symbols/dwarf/spans.h"

#include "pmtop/base/alloc.h"

#define OVERLAPS_MAX 65536

bool spans_add(struct spans *self, struct dwarf_context *context, uint64_t start, uint64_t end,
	       size_t item)
{
	if (!context_spend(context, sizeof(struct span)))
		return false;
	APPEND(self->items, self->count, (struct span){ start, end, (uint32_t)item, 0 });
	return true;
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

void spans_sort(struct spans *self)
{
	if (!self->count)
		return;
	self->items = xresize(self->items, self->count, sizeof(*self->items));
	sort_array(self->items, self->count, sizeof(*self->items), compare_spans);
	for (size_t i = 1; i < self->count; i++) {
		uint32_t outer = (uint32_t)i;

		while (outer && self->items[outer - 1].end <= self->items[i].start)
			outer = self->items[outer - 1].outer;
		self->items[i].outer = outer;
	}
}

static bool starts_by(const void *span, const void *address)
{
	return ((const struct span *)span)->start <= *(const uint64_t *)address;
}

struct found_spans spans_find(const struct spans *self, uint64_t address)
{
	size_t after = bisect(self->items, self->count, sizeof(*self->items), &address, starts_by);
	struct found_spans found = { 0 };

	for (size_t steps = 0; after && steps < OVERLAPS_MAX; steps++) {
		const struct span *span = &self->items[after - 1];

		if (address < span->end && (!found.first || span->item < found.first->item))
			found.first = span;
		if (address < span->end && (!found.last || span->item > found.last->item))
			found.last = span;
		after = span->outer;
	}
	return found;
}
