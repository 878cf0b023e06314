#include "model/profile_lines.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* Some samples that ended at a place: those of a node, or of a correction. */
struct leaf {
	const struct frame_source *source, *own; /* the second as in struct profile_line */
	const struct sample_sum *sums;
	const struct sample_correction *changes;
};

struct leaves {
	struct leaf *items;
	size_t count;
};

struct listing_job {
	struct profile *profile;
	size_t length;
	struct leaves *leaves; /* for each function */
};

static const struct frame_source no_source;

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

int compare_source_lines(const struct frame_source *a, const struct frame_source *b)
{
	if (!a->file || !b->file)
		return !a->file - !b->file;

	int order = compare_texts(a->file, b->file);

	order = order ? order : COMPARE(a->line, b->line);
	return order ? order : compare_texts(a->inlined, b->inlined);
}

int compare_function_names(const struct profile_function *a, const struct profile_function *b)
{
	int order = compare_texts(a->symbol, b->symbol);

	order = order ? order : compare_texts(a->object, b->object);
	order = order ? order : COMPARE(a->inlined, b->inlined);
	return order ? order : compare_texts(a->command, b->command);
}

static int compare_functions(const void *left, const void *right)
{
	return compare_function_names(left, right);
}

static const struct frame_source *find_own(const struct profile *by_line,
					   const struct frame_source *source)
{
	if (!source->outer || !source->file || !source_is_library(source->file))
		return &no_source;
	while (source->outer) {
		source = &by_line->sources[source->outer];
		if (source->file && !source_is_library(source->file))
			return source;
	}
	return &no_source;
}

static void add_leaf(struct listing_job *self, uint32_t command, uint32_t name, struct leaf leaf)
{
	const struct profile *profile = self->profile, *by_line = profile->by_line;
	uint32_t real = name;

	while (by_line->sources[real].outer)
		real = by_line->sources[real].outer;

	struct profile_function key = { .symbol = by_line->names[real].symbol,
					.object = by_line->names[real].object,
					.command = profile->detail.by_command
							   ? by_line->names[command].symbol
							   : NULL };
	const struct profile_function *function =
		bsearch(&key, profile->functions, profile->count, sizeof(key), compare_functions);

	if (!function || !function->has_lines || by_line->names[real].inlined)
		return;

	struct leaves *leaves = &self->leaves[function - profile->functions];

	leaf.source = &by_line->sources[name];
	leaf.own = find_own(by_line, leaf.source);
	APPEND(leaves->items, leaves->count, leaf);
}

static void find_leaves(struct listing_job *self)
{
	const struct profile *by_line = self->profile->by_line;
	uint32_t command = 0;

	for (size_t node = 1; node < by_line->node_count; node++) {
		const struct sample_sum *sums = profile_node_self(by_line, node);

		if (by_line->nodes[node].depth == 1)
			command = by_line->nodes[node].name;
		if (sample_sums_any(sums, self->length))
			add_leaf(self, command, by_line->nodes[node].name,
				 (struct leaf){ .sums = sums });
	}
	for (size_t i = 0; i < by_line->correction_count; i++)
		add_leaf(self, by_line->corrections[i].command, by_line->corrections[i].name,
			 (struct leaf){ .changes = by_line->corrections[i].changes });
}

static int compare_lines(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;
	int order = compare_source_lines(a->source, b->source);

	return order ? order : compare_source_lines(a->own, b->own);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;

	return COMPARE(a->source->address, b->source->address);
}

/* Adds up the run of equal leaves at *at, and moves past it. Returns NULL if it has no samples. */
static struct profile_count *add_up_run(const struct leaves *leaves, size_t *at, size_t length,
					int (*compare)(const void *, const void *))
{
	AUTO_FREE struct sample_sum *sums = xcalloc(length, sizeof(*sums));
	AUTO_FREE struct sample_change *changes = xcalloc(length, sizeof(*changes));
	const struct leaf *first = &leaves->items[*at];

	for (; *at < leaves->count && !compare(first, &leaves->items[*at]); ++*at) {
		const struct leaf *leaf = &leaves->items[*at];

		if (leaf->sums)
			sample_sums_add(sums, leaf->sums, length);
		for (size_t i = 0; leaf->changes && i < length; i++)
			sample_change_add(&changes[i], leaf->changes[i].own);
	}

	bool sampled = false;

	for (size_t i = 0; i < length; i++) {
		sample_sum_change(&sums[i], changes[i]);
		/* A wait that goes on has time, and had its sample in an earlier interval. */
		sampled |= sums[i].samples || (first->source->address && sums[i].weight > 0);
	}
	return sampled ? sample_sums_finish(sums, length) : NULL;
}

static int compare_hottest_first(const void *left, const void *right, void *context)
{
	const struct profile_line *a = left, *b = right;
	size_t slot = *(const size_t *)context;
	int order = COMPARE(b->counts[slot].weight, a->counts[slot].weight);

	order = order ? order : !a->file - !b->file;
	order = order ? order : compare_texts(a->file, b->file);
	order = order ? order : COMPARE(a->line, b->line);
	order = order ? order : compare_texts(a->inlined, b->inlined);
	order = order ? order : compare_texts(a->own_file, b->own_file);
	return order ? order : COMPARE(a->own_line, b->own_line);
}

static void list_lines(const struct listing_job *self, struct profile_function *function,
		       struct leaves *leaves)
{
	const struct profile *profile = self->profile;

	sort_array(leaves->items, leaves->count, sizeof(*leaves->items), compare_lines);
	for (size_t at = 0; at < leaves->count;) {
		const struct frame_source *source = leaves->items[at].source,
					  *own = leaves->items[at].own;
		struct profile_count *counts = add_up_run(leaves, &at, self->length, compare_lines);

		if (counts)
			APPEND(function->lines, function->line_count,
			       (struct profile_line){ source->file, source->line,
						      source->file ? source->inlined : NULL, counts,
						      source->text, own->file, own->line,
						      own->inlined, own->text });
	}
	if (function->line_count)
		qsort_r(function->lines, function->line_count, sizeof(*function->lines),
			compare_hottest_first, &profile->layout->events[profile->lead].slot);
}

static void list_addresses(const struct listing_job *self, struct profile_function *function,
			   struct leaves *leaves)
{
	sort_array(leaves->items, leaves->count, sizeof(*leaves->items), compare_addresses);
	for (size_t at = 0; at < leaves->count;) {
		uint64_t address = leaves->items[at].source->address;
		struct profile_count *counts =
			add_up_run(leaves, &at, self->length, compare_addresses);

		if (counts && address)
			APPEND(function->addresses, function->address_count,
			       (struct profile_address){ address, counts });
		else
			free(counts);
	}
}

void profile_lines_list(struct profile *profile, const char *lines_of)
{
	if (!profile->count)
		return;

	AUTO_FREE struct leaves *leaves = xcalloc(profile->count, sizeof(*leaves));
	struct listing_job self = { profile, profile_counts_length(profile->layout), leaves };

	qsort(profile->functions, profile->count, sizeof(*profile->functions), compare_functions);
	for (size_t i = 0; i < profile->count; i++)
		profile->functions[i].has_lines =
			text_equal(lines_of, EVERY_OBJECT) ||
			text_equal(lines_of, profile->functions[i].object);
	find_leaves(&self);
	for (size_t i = 0; i < profile->count; i++) {
		list_lines(&self, &profile->functions[i], &leaves[i]);
		list_addresses(&self, &profile->functions[i], &leaves[i]);
		free(leaves[i].items);
	}
}
