#include "commands/why_set.h"

#include "pmtop/base/alloc.h"

struct eventset *why_set_new(const struct setlist *sets)
{
	int topdown = setlist_find(sets, "topdown");
	struct eventset *set = topdown < 0 ? eventset_new("") : eventset_copy(sets->items[topdown]);
	struct error ignored;

	xreplace(&set->name, "why");
	/* This fails only if a user's own set of that name is full. */
	if (eventset_find_metric(set, "ipc") < 0)
		eventset_add_metric(set, "ipc", "instructions / cycles", &ignored);
	return set;
}
