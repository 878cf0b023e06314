#include "pmtop/model/profile.h"

#include <stdlib.h>
#include <string.h>

static int compare_functions(const void *left, const void *right, void *slot)
{
	const struct profile_function *a = left, *b = right;
	int order = COMPARE(b->counts[*(size_t *)slot].weight, a->counts[*(size_t *)slot].weight);

	order = order ? order : strcmp(a->symbol, b->symbol);
	order = order ? order : strcmp(a->object, b->object);
	return order || !a->command ? order : strcmp(a->command, b->command);
}

void profile_sort(struct profile *profile, size_t event)
{
	if (profile->count)
		qsort_r(profile->functions, profile->count, sizeof(*profile->functions),
			compare_functions, &profile->layout->events[event].slot);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->count; i++) {
		free(profile->functions[i].symbol);
		free(profile->functions[i].object);
		free(profile->functions[i].command);
		free(profile->functions[i].counts);
	}
	layout_unref(profile->layout);
	free(profile->functions);
	row_unref(profile->total);
	free(profile->totals);
	free(profile);
}
