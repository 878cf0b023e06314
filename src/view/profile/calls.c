#include "pmtop/view/profile/calls.h"

#include "pmtop/base/alloc.h"

static int compare_calls(const void *left, const void *right)
{
	const struct call *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->name, b->name);
}

/* Under recursion a stack has the same call again and again, and only the outermost counts. */
static struct calls list_calls(const struct profile *profile, size_t event, uint32_t name,
			       bool callers)
{
	AUTO_FREE uint32_t *counted_until = xcalloc(profile->name_count, sizeof(*counted_until));
	AUTO_FREE uint64_t *weights = xcalloc(profile->name_count, sizeof(*weights));
	size_t slot = profile->layout->events[event].slot;
	struct calls calls = { 0 };

	for (uint32_t node = 1; node < profile->node_count; node++) {
		const struct profile_node *callee = &profile->nodes[node],
					  *caller = &profile->nodes[callee->parent];
		uint32_t other = (callers ? caller : callee)->name;

		if ((callers ? callee : caller)->name != name || node < counted_until[other])
			continue;
		counted_until[other] = callee->end;
		weights[other] = add_capped(weights[other],
					    profile_node_inclusive(profile, node)[slot].weight);
	}
	for (uint32_t other = 1; other < profile->name_count; other++)
		if (weights[other])
			APPEND(calls.items, calls.count, (struct call){ other, weights[other] });
	sort_array(calls.items, calls.count, sizeof(*calls.items), compare_calls);
	return calls;
}

struct calls calls_into(const struct profile *profile, size_t event, uint32_t name)
{
	return list_calls(profile, event, name, true);
}

struct calls calls_from(const struct profile *profile, size_t event, uint32_t name)
{
	return list_calls(profile, event, name, false);
}
