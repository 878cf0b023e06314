#include "pmtop/view/profile/line_list.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/inlined.h"

static int compare_places(const void *left, const void *right)
{
	const struct profile_line *a = left, *b = right;

	if (!a->file || !b->file)
		return !a->file - !b->file;

	int order = strcmp(a->file, b->file);

	order = order ? order : COMPARE(a->line, b->line);
	return order ? order : strcmp(a->inlined ? a->inlined : "", b->inlined ? b->inlined : "");
}

/* Without its counts. */
static struct profile_line own_place(const struct profile_line *line)
{
	return line->own_file
		       ? (struct profile_line){ line->own_file, line->own_line, line->own_inlined,
						.source = line->own_source }
		       : (struct profile_line){ line->file, line->line, line->inlined,
						.source = line->source };
}

bool line_leads_to(const struct profile_line *line, const struct profile_line *listed)
{
	struct profile_line own = own_place(line);

	return line->own_file && !compare_places(&own, listed);
}

static void add_node(struct line_list *self, const struct frame_source *source,
		     const struct sample_sum *sums, size_t length)
{
	struct profile_line line = { source->file, source->line, .source = source->text };

	if (!sample_sums_any(sums, length))
		return;
	line.counts = sample_sums_finish(sums, length);
	APPEND(self->items, self->count, line);
}

static void add_inlined(struct line_list *self, const struct profile *stacks,
			const struct profile_function *function, size_t length)
{
	AUTO_FREE struct sample_sum *sums = inlined_own_sums(stacks);
	bool in_command = true;

	for (uint32_t node = 1; node < stacks->node_count; node++) {
		const struct profile_name *name = profile_node_name(stacks, node);

		if (stacks->nodes[node].depth == 1 && function->command)
			in_command = text_equal(name->symbol, function->command);
		if (in_command && name->inlined && text_equal(name->symbol, function->symbol) &&
		    text_equal(name->object, function->object) &&
		    inlined_is_outermost(stacks, node))
			add_node(self, &stacks->sources[stacks->nodes[node].name],
				 sums + node * length, length);
	}
}

static void merge_equal(struct line_list *self, size_t length)
{
	size_t count = 0;

	sort_array(self->items, self->count, sizeof(*self->items), compare_places);
	for (size_t i = 0; i < self->count; i++) {
		struct profile_line *line = &self->items[i];

		if (!count || compare_places(line, &self->items[count - 1])) {
			self->items[count++] = *line;
			continue;
		}
		for (size_t j = 0; j < length; j++) {
			struct profile_count *sum = &self->items[count - 1].counts[j];

			sum->samples = add_capped(sum->samples, line->counts[j].samples);
			sum->weight = add_capped(sum->weight, line->counts[j].weight);
		}
		free(line->counts);
	}
	self->count = count;
}

struct line_list line_list_of(const struct profile *profile,
			      const struct profile_function *function)
{
	size_t length = profile_counts_length(profile->layout);
	struct line_list self = { 0 };

	if (function->inlined && profile->by_line)
		add_inlined(&self, profile->by_line, function, length);
	for (size_t i = 0; !function->inlined && i < function->line_count; i++) {
		struct profile_line line = own_place(&function->lines[i]);

		line.counts = xmemdup(function->lines[i].counts, length * sizeof(*line.counts));
		APPEND(self.items, self.count, line);
	}
	merge_equal(&self, length);
	return self;
}

void line_list_free(struct line_list *self)
{
	for (size_t i = 0; i < self->count; i++)
		free(self->items[i].counts);
	free(self->items);
}

static int compare_heat(const void *left, const void *right, void *context)
{
	const struct profile_line *a = *(const struct profile_line *const *)left,
				  *b = *(const struct profile_line *const *)right;
	size_t slot = *(size_t *)context;
	int order = !a->file - !b->file;

	order = order ? order : COMPARE(b->counts[slot].weight, a->counts[slot].weight);
	return order ? order : COMPARE(a, b);
}

const struct profile_line **lines_hottest_first(const struct profile_line *lines, size_t count,
						size_t slot)
{
	const struct profile_line **sorted = xcalloc(count + 1, sizeof(void *));

	for (size_t i = 0; i < count; i++)
		sorted[i] = &lines[i];
	qsort_r(sorted, count, sizeof(void *), compare_heat, &slot);
	return sorted;
}
