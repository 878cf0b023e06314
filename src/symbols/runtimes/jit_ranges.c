#include "symbols/runtimes/jit_ranges.h"

#include <search.h>
#include <utlist.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

static void free_range(void *range)
{
	stack_frame_unref(((struct jit_range *)range)->name);
	free(range);
}

void jit_ranges_free(struct jit_ranges *self)
{
	tdestroy(self->tree, free_range);
	*self = (struct jit_ranges){ 0 };
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct jit_range *a = left, *b = right;

	return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct jit_range *find_overlap(const struct jit_ranges *self, uint64_t start, uint64_t end)
{
	struct jit_range **found = tfind(&(struct jit_range){ .start = start, .end = end },
					 &self->tree, compare_ranges);

	return found ? *found : NULL;
}

struct jit_range *jit_ranges_find(const struct jit_ranges *self, uint64_t address)
{
	return address == UINT64_MAX ? NULL : find_overlap(self, address, address + 1);
}

static void insert(struct jit_ranges *self, const struct jit_range *fields, const char *text)
{
	size_t size = strlen(text) + 1;
	struct jit_range *range = xcalloc(1, sizeof(*range) + size);

	*range = *fields;
	range->name = NULL;
	memcpy(range->text, text, size);
	if (!tsearch(range, &self->tree, compare_ranges)) {
		free(range);
		return;
	}
	DL_APPEND(self->oldest, range);
	self->count++;
}

static void drop(struct jit_ranges *self, struct jit_range *range)
{
	tdelete(range, &self->tree, compare_ranges);
	DL_DELETE(self->oldest, range);
	free_range(range);
	self->count--;
}

static void drop_oldest(struct jit_ranges *self)
{
	while (self->oldest->is_in_use) {
		struct jit_range *range = self->oldest;

		range->is_in_use = false;
		DL_DELETE(self->oldest, range);
		DL_APPEND(self->oldest, range);
	}
	drop(self, self->oldest);
	self->has_dropped = true;
}

/*
 * A function whose entry is replaced is gone. The rest of it stays, to name what ran there before,
 * and to show that a later line there replaces something.
 */
static void cut_out(struct jit_ranges *self, struct jit_range *old, const struct jit_line *line)
{
	struct jit_range rest = *old;

	rest.start = line->end;
	if (old->start < line->start) {
		old->end = line->start;
		if (rest.start < rest.end)
			insert(self, &rest, old->text);
	} else if (old->end > line->end) {
		old->start = line->end;
		old->valid_until = MIN(old->valid_until, line->written_by);
	} else {
		drop(self, old);
	}
}

/* Lines have no times, so all that is known of a replacement is when it had been written. */
static uint64_t valid_from(const struct jit_range *old, const struct jit_line *line)
{
	if (!old)
		return 0;
	return text_equal(old->text, line->text) ? old->valid_from
						 : MIN(old->valid_until, line->written_by);
}

void jit_ranges_add(struct jit_ranges *self, const struct jit_line *line,
		    const struct jit_ranges *earlier)
{
	struct jit_range range = { .start = line->start,
				   .end = line->end,
				   .valid_from = valid_from(
					   find_overlap(earlier, line->start, line->end), line),
				   .valid_until = UINT64_MAX };

	for (struct jit_range *old; (old = find_overlap(self, line->start, line->end));) {
		range.valid_from = MAX(range.valid_from, valid_from(old, line));
		cut_out(self, old, line);
	}
	while (self->count >= JIT_RANGES_MAX)
		drop_oldest(self);
	insert(self, &range, line->text);
}
