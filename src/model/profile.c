#include "pmtop/model/profile.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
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

bool sample_sums_any(const struct sample_sum *sums, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (sums[i].samples || sums[i].weight)
			return true;
	return false;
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

struct profile_count *sample_sums_finish(const struct sample_sum *sums, size_t length)
{
	struct profile_count *counts = xcalloc(length, sizeof(*counts));

	for (size_t i = 0; i < length; i++)
		counts[i] = sample_sum_finish(sums[i]);
	return counts;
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

/* The index of the first object that is not before a path. */
static size_t place_of_object(const struct profile *profile, const char *path)
{
	size_t low = 0, high = profile->object_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(profile->objects[middle].path, path) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct profile_object *profile_find_object(const struct profile *profile, const char *path)
{
	size_t at = place_of_object(profile, path);

	return at < profile->object_count && text_equal(profile->objects[at].path, path)
		       ? &profile->objects[at]
		       : NULL;
}

void profile_add_object(struct profile *profile, const char *path, const char *build_id)
{
	size_t at = place_of_object(profile, path);

	if (profile_find_object(profile, path)) {
		if (!text_equal(profile->objects[at].build_id, build_id))
			xreplace(&profile->objects[at].build_id, NULL);
		return;
	}
	APPEND(profile->objects, profile->object_count, (struct profile_object){ 0 });
	memmove(profile->objects + at + 1, profile->objects + at,
		(profile->object_count - 1 - at) * sizeof(*profile->objects));
	profile->objects[at] = (struct profile_object){ xstrdup(path), xstrdup(build_id) };
}

void profile_free_objects(struct profile *profile)
{
	for (size_t i = 0; i < profile->object_count; i++) {
		free(profile->objects[i].path);
		free(profile->objects[i].build_id);
	}
	free(profile->objects);
	profile->objects = NULL;
	profile->object_count = 0;
}

static void free_function(struct profile_function *function)
{
	for (size_t i = 0; i < function->line_count; i++)
		free(function->lines[i].counts);
	for (size_t i = 0; i < function->address_count; i++)
		free(function->addresses[i].counts);
	free(function->lines);
	free(function->addresses);
	free(function->counts);
	free(function->inclusive);
}

void profile_free_stacks(struct profile *profile)
{
	while (profile->count)
		free_function(&profile->functions[--profile->count]);
	while (profile->name_count)
		source_text_unref(profile->sources[--profile->name_count].text);
	while (profile->text_count)
		free(profile->texts[--profile->text_count]);
	while (profile->correction_count)
		free(profile->corrections[--profile->correction_count].changes);
	free(profile->corrections);
	free(profile->functions);
	free(profile->totals);
	free(profile->names);
	free(profile->sources);
	free(profile->texts);
	profile_free(profile->by_line);
	free(profile->nodes);
	free(profile->node_sums);
	free(profile->node_counts);
	profile->corrections = NULL;
	profile->functions = NULL;
	profile->totals = profile->node_counts = NULL;
	profile->names = NULL;
	profile->sources = NULL;
	profile->texts = NULL;
	profile->by_line = NULL;
	profile->nodes = NULL;
	profile->node_sums = NULL;
	profile->node_count = 0;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	profile_free_stacks(profile);
	profile_free_objects(profile);
	layout_unref(profile->layout);
	row_unref(profile->total);
	listings_unref(profile->listings);
	free(profile);
}
