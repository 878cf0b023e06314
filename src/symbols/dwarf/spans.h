/* An index of ranges, which may overlap. Zero-initialize it, add to it, sort it, and then search.
 */
#ifndef PMTOP_SYMBOLS_DWARF_SPANS_H
#define PMTOP_SYMBOLS_DWARF_SPANS_H

#include "symbols/dwarf/context.h"

struct span {
	uint64_t start, end;
	uint32_t item;	/* the number of what it is a range of */
	uint32_t outer; /* 1 more than the index of the last before it that has its start; or 0 */
};

struct spans {
	struct span *items;
	size_t count;
};

/* Of those that have an address, the ones with the least and the greatest item; or NULL. */
struct found_spans {
	const struct span *first, *last;
};

bool spans_add(struct spans *self, struct dwarf_context *context, uint64_t start, uint64_t end,
	       size_t item);
void spans_sort(struct spans *self);
struct found_spans spans_find(const struct spans *self, uint64_t address);

#endif
