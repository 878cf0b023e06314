#include "pmtop/model/profile.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/model/listing.h"

static int64_t add_signed(int64_t a, int64_t b)
{
	int64_t sum;

	if (__builtin_add_overflow(a, b, &sum))
		return b < 0 ? -INT64_MAX : INT64_MAX;
	return MAX(sum, -INT64_MAX);
}

static int64_t signed_samples(struct sample_sum sum)
{
	return (int64_t)MIN(sum.samples, INT64_MAX);
}

void sample_sum_add(struct sample_sum *sum, struct sample_sum more)
{
	sum->samples = add_capped(sum->samples, more.samples);
	sum->weight = add_signed(sum->weight, more.weight);
}

void sample_sums_add(struct sample_sum *sums, const struct sample_sum *more, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sample_sum_add(&sums[i], more[i]);
}

struct sample_change sample_sum_difference(struct sample_sum a, struct sample_sum b)
{
	return (struct sample_change){ signed_samples(a) - signed_samples(b),
				       add_signed(a.weight, -b.weight) };
}

void sample_sum_change(struct sample_sum *sum, struct sample_change change)
{
	int64_t samples = add_signed(signed_samples(*sum), change.samples);

	*sum = (struct sample_sum){ (uint64_t)MAX(samples, 0),
				    add_signed(sum->weight, change.weight) };
}

void sample_change_add(struct sample_change *change, struct sample_change more)
{
	*change = (struct sample_change){ add_signed(change->samples, more.samples),
					  add_signed(change->weight, more.weight) };
}

struct profile_count sample_sum_finish(struct sample_sum sum)
{
	return (struct profile_count){ sum.samples, (uint64_t)MAX(sum.weight, 0) };
}

double profile_share_under(const struct profile *profile, const char *mark, size_t event)
{
	size_t slot = profile->layout->events[event].slot;
	double weight = 0;

	for (size_t node = 1; node < profile->node_count;) {
		const struct profile_name *name = profile_node_name(profile, node);
		bool marked = !*name->object && text_equal(name->symbol, mark);

		weight += marked ? (double)profile_node_inclusive(profile, node)[slot].weight : 0;
		node = marked ? profile->nodes[node].end : node + 1;
	}
	return profile->totals[slot].weight ? fmin(weight / (double)profile->totals[slot].weight, 1)
					    : NAN;
}

enum scope profile_scope(const struct profile *profile, const struct layout_event *event)
{
	const char *spec = profile->layout->set->events[event - profile->layout->events].spec;

	if (!generic_is_clock(spec) || event->scope != SCOPE_ALL)
		return event->scope;
	return text_ends(spec, ":k")				     ? SCOPE_KERNEL
	       : profile->layout->user_only || text_ends(spec, ":u") ? SCOPE_USER
								     : SCOPE_ALL;
}

void frame_source_free(struct frame_source *source)
{
	free(source->file);
	free(source->inlined);
	source_text_unref(source->text);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->count; i++) {
		free(profile->functions[i].lines);
		free(profile->functions[i].counts);
		free(profile->functions[i].inclusive);
	}
	for (size_t i = 0; i < profile->name_count; i++) {
		free(profile->names[i].symbol);
		free(profile->names[i].object);
		frame_source_free(&profile->sources[i]);
	}
	for (size_t i = 0; i < profile->correction_count; i++)
		free(profile->corrections[i].changes);
	free(profile->corrections);
	layout_unref(profile->layout);
	row_unref(profile->total);
	free(profile->functions);
	free(profile->totals);
	free(profile->names);
	free(profile->sources);
	profile_free(profile->by_line);
	listings_unref(profile->listings);
	free(profile->nodes);
	free(profile->node_sums);
	free(profile->node_counts);
	free(profile);
}
