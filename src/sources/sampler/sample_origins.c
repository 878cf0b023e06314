#include "sources/sampler/sample_origins.h"

#include <stdlib.h>
#include <string.h>

void sample_origins_forget_closed(struct sample_origins *self)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->count; i++)
		if (!self->items[i].closed)
			self->items[kept++] = self->items[i];
	self->count = kept;
}

void sample_origins_change_periods(struct sample_origins *self,
				   const struct sampling_periods *periods, uint64_t time)
{
	for (struct sample_origin *at = self->items; at < self->items + self->count; at++) {
		at->earlier_period = at->period;
		at->period = sampling_periods_of(periods, at->group, at->member, at->turn);
		at->changed_at = time;
	}
}

static int compare_ids(const void *id, const void *origin)
{
	return COMPARE(*(const uint64_t *)id, ((const struct sample_origin *)origin)->id);
}

const struct sample_origin *sample_origins_find(const struct sample_origins *self,
						const struct perf_record *record)
{
	if (record->kind != RECORD_SAMPLE || !self->count)
		return NULL;
	return bsearch(&record->id, self->items, self->count, sizeof(*self->items), compare_ids);
}

/* A sample counts for each slot that its event is part of. An event can be subtracted from one. */
void sample_origin_weigh(const struct sample_origin *origin, const struct plan *plan, uint64_t time,
			 struct sample_sum *weights)
{
	const struct layout *layout = plan->layout;
	const struct group *group = origin->group;
	int type = layout->core_count ? plan_core_type(plan, group) : -1;
	uint64_t period = time < origin->changed_at ? origin->earlier_period : origin->period;

	memset(weights, 0, profile_counts_length(layout) * sizeof(*weights));
	for (size_t i = 0; i < group->output_count; i++) {
		const struct group_output *output = &group->outputs[i];
		struct sample_sum sample = { output->sign > 0,
					     output->sign * (int64_t)MIN(period, INT64_MAX) };

		if (output->member != origin->member)
			continue;
		sample_sum_add(&weights[output->slot], sample);
		if (type >= 0)
			sample_sum_add(
				&weights[profile_core_index(layout, output->slot, (size_t)type)],
				sample);
	}
}
