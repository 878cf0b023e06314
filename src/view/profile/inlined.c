#include "pmtop/view/profile/inlined.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct sample_sum *inlined_own_sums(const struct profile *profile)
{
	size_t length = profile_counts_length(profile->layout);
	struct sample_sum *sums =
		xmemdup(profile->node_sums, profile->node_count * length * sizeof(*sums));

	for (size_t node = profile->node_count; --node;)
		if (profile_node_name(profile, node)->inlined)
			sample_sums_add(sums + profile->nodes[node].parent * length,
					sums + node * length, length);
	return sums;
}

bool inlined_is_outermost(const struct profile *profile, uint32_t node)
{
	const char *symbol = profile_node_name(profile, node)->symbol;

	for (uint32_t at = profile->nodes[node].parent; profile_node_name(profile, at)->inlined;
	     at = profile->nodes[at].parent)
		if (text_equal(profile_node_name(profile, at)->symbol, symbol))
			return false;
	return true;
}

/* Gives the functions of one command, or for NULL of all, the sums of some nodes. */
static void fill_in(struct profile *profile, const struct sample_sum *sums, const char *command,
		    uint32_t first, uint32_t end)
{
	size_t length = profile_counts_length(profile->layout);
	AUTO_FREE struct profile_count **by_name = xcalloc(profile->name_count, sizeof(void *));

	for (const struct profile_function *function = profile->functions;
	     function < profile->functions + profile->count; function++)
		if (function->inlined && text_equal(function->command, command))
			by_name[function->name] = function->counts;
	for (uint32_t node = first; node < end; node++) {
		struct profile_count *counts = by_name[profile->nodes[node].name];

		if (!counts || !inlined_is_outermost(profile, node))
			continue;
		for (size_t i = 0; i < length; i++) {
			struct profile_count more = sample_sum_finish(sums[node * length + i]);

			counts[i].samples = add_capped(counts[i].samples, more.samples);
			counts[i].weight = add_capped(counts[i].weight, more.weight);
		}
	}
}

struct filled_profile inlined_fill_in(const struct profile *profile)
{
	struct filled_profile self = { *profile, NULL };
	size_t length = profile_counts_length(profile->layout), count = 0;

	for (size_t i = 0; i < profile->count; i++)
		count += profile->functions[i].inlined;
	if (!count)
		return self;

	AUTO_FREE struct sample_sum *sums = inlined_own_sums(profile);

	self.counts = xcalloc(count, length * sizeof(*self.counts));
	self.profile.functions =
		xmemdup(profile->functions, profile->count * sizeof(*profile->functions));
	for (size_t i = 0; i < profile->count; i++)
		if (profile->functions[i].inlined)
			self.profile.functions[i].counts = self.counts + --count * length;
	if (!profile->detail.by_command)
		fill_in(&self.profile, sums, NULL, 1, (uint32_t)profile->node_count);
	for (uint32_t node = 1; profile->detail.by_command && node < profile->node_count;
	     node = profile->nodes[node].end)
		fill_in(&self.profile, sums, profile_node_name(profile, node)->symbol, node,
			profile->nodes[node].end);
	return self;
}

void filled_profile_free(struct filled_profile *self)
{
	if (self->counts)
		free(self->profile.functions);
	free(self->counts);
}
