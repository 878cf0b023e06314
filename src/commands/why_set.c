#include "commands/why_set.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* PLACEHOLDER: its owner replaces all of this. */
struct eventset *why_set_new(const struct setlist *sets)
{
	return eventset_ref(sets->items[0]);
}
