#include "pmtop/model/stack_report.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct function_sums {
	struct function_key {
		uint32_t command, name;
	} key;
	size_t open; /* the end of the subtree of its last outermost node */
	UT_hash_handle hh;
	struct sample_sum sums[]; /* its own, and then those with its callees */
};

/* No line comes last. */
static int compare_sources(const struct frame_source *a, const struct frame_source *b)
{
	if (!a->file || !b->file)
		return !a->file - !b->file;

	int order = strcmp(a->file, b->file);

	order = order ? order : COMPARE(a->line, b->line);
	return order ? order : strcmp(a->inlined ? a->inlined : "", b->inlined ? b->inlined : "");
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct stack_node *nodes = context, *a = &nodes[*(const uint32_t *)left],
				*b = &nodes[*(const uint32_t *)right];
	int order = COMPARE(a->parent, b->parent);

	order = order ? order : strcmp(a->frame->symbol, b->frame->symbol);
	order = order ? order : strcmp(a->frame->object, b->frame->object);
	return order ? order : compare_sources(&a->frame->source, &b->frame->source);
}

static void add_name(struct profile *profile, const char *symbol, const char *object,
		     struct frame_source source)
{
	size_t count = profile->name_count;

	source.file = xstrdup(source.file);
	source.inlined = xstrdup(source.inlined);
	source_text_ref(source.text);
	APPEND(profile->sources, count, source);
	APPEND(profile->names, profile->name_count,
	       (struct profile_name){ xstrdup(symbol), xstrdup(object), false });
}

/* A frame's mark is the index of its name plus 1. */
static uint32_t index_of(struct profile *profile, struct stack_frame *frame)
{
	if (!frame->mark) {
		struct frame_source source = frame->source;

		source.unnamed = stack_frame_function(frame)->source.unnamed;
		add_name(profile, frame->symbol, frame->object, source);
		frame->mark = profile->name_count;
	}
	return (uint32_t)frame->mark - 1;
}

/* A parent comes before its children in `sorted` too, so its place is known by then. */
static void place_nodes(const struct stack_table *table, struct profile *profile)
{
	size_t count = table->count, size = table->length * sizeof(struct sample_sum);
	AUTO_FREE uint32_t *sorted = xcalloc(count, sizeof(*sorted));
	AUTO_FREE uint32_t *sizes = xcalloc(count, sizeof(*sizes));
	AUTO_FREE uint32_t *places = xcalloc(count, sizeof(*places));
	AUTO_FREE uint32_t *next = xcalloc(count, sizeof(*next));

	for (size_t i = count; --i;) {
		sorted[i] = (uint32_t)i;
		sizes[table->nodes[i].parent] += ++sizes[i];
	}
	qsort_r(sorted + 1, count - 1, sizeof(*sorted), compare_siblings, table->nodes);
	profile->node_count = count;
	profile->nodes = xcalloc(count, sizeof(*profile->nodes));
	profile->node_sums = xcalloc(count, size);
	profile->nodes[0].end = (uint32_t)count;
	add_name(profile, "all", "", (struct frame_source){ 0 });
	next[0] = 1;
	for (size_t i = 1; i < count; i++) {
		uint32_t node = sorted[i], parent = table->nodes[node].parent, place = next[parent];

		places[node] = place;
		next[node] = place + 1;
		next[parent] += sizes[node];
		profile->nodes[place] =
			(struct profile_node){ index_of(profile, table->nodes[node].frame),
					       profile->nodes[places[parent]].depth + 1,
					       places[parent], place + sizes[node] };
		memcpy(profile->node_sums + place * table->length, stack_table_sums(table, node),
		       size);
	}
}

static void copy_corrections(const struct stack_table *table, struct profile *profile)
{
	for (const struct stack_correction *at = table->corrections; at; at = at->hh.next) {
		struct profile_correction copy = {
			.command = index_of(profile, at->key.command),
			.changes = xmemdup(at->changes, table->length * sizeof(*at->changes))
		};

		copy.name = index_of(profile, at->key.frame);
		APPEND(profile->corrections, profile->correction_count, copy);
	}
}

static void clear_marks(const struct stack_table *table)
{
	for (size_t i = 1; i < table->count; i++)
		table->nodes[i].frame->mark = 0;
	for (const struct stack_correction *at = table->corrections; at; at = at->hh.next)
		at->key.command->mark = at->key.frame->mark = 0;
}

static struct profile_count *finish_sums(const struct sample_sum *sums, size_t length)
{
	struct profile_count *counts = xcalloc(length, sizeof(*counts));

	for (size_t i = 0; i < length; i++)
		counts[i] = sample_sum_finish(sums[i]);
	return counts;
}

/* Returns each node's sums with those of its subtree. The caller frees them. */
static struct sample_sum *add_up_subtrees(struct profile *profile, size_t length)
{
	size_t all = profile->node_count * length;
	struct sample_sum *sums = xmemdup(profile->node_sums, all * sizeof(*sums));

	for (size_t node = profile->node_count; --node;)
		sample_sums_add(sums + profile->nodes[node].parent * length, sums + node * length,
				length);
	profile->node_counts = finish_sums(sums, all);
	return sums;
}

static struct function_sums *function_of(struct function_sums **functions, struct function_key key,
					 size_t length)
{
	struct function_sums *function;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, *functions, &key, sizeof(key), function);
	if (!function) {
		function = xcalloc(1, sizeof(*function) + 2 * length * sizeof(*function->sums));
		function->key = key;
		HASH_ADD(hh, *functions, key, sizeof(key), function);
	}
	return function;
}

static void add_function(struct profile *profile, const struct function_sums *sums, size_t length)
{
	const struct profile_name *name = &profile->names[sums->key.name];
	struct profile_function function = { .name = sums->key.name,
					     .symbol = name->symbol,
					     .object = name->object };
	bool sampled = false;

	for (size_t i = 0; i < length; i++)
		sampled |= sums->sums[i].samples || sums->sums[i].weight;
	/* A command or a mark is listed only if samples end there. */
	if (!sampled && !*name->object)
		return;
	function.command =
		profile->detail.by_command ? profile->names[sums->key.command].symbol : NULL;
	function.counts = finish_sums(sums->sums, length);
	function.inclusive =
		profile->detail.stacks ? finish_sums(sums->sums + length, length) : NULL;
	for (size_t i = 0; i < length; i++) {
		profile->totals[i].samples =
			add_capped(profile->totals[i].samples, function.counts[i].samples);
		profile->totals[i].weight =
			add_capped(profile->totals[i].weight, function.counts[i].weight);
	}
	APPEND(profile->functions, profile->count, function);
}

static void correct_functions(const struct profile *profile, struct function_sums **functions,
			      size_t length)
{
	for (size_t n = 0; n < profile->correction_count; n++) {
		const struct profile_correction *at = &profile->corrections[n];
		struct function_key key = { profile->detail.by_command ? at->command : 0,
					    at->name };
		struct sample_sum *sums = function_of(functions, key, length)->sums;

		for (size_t i = 0; i < length; i++) {
			sample_sum_change(&sums[i], at->changes[i].own);
			sample_sum_change(&sums[length + i], at->changes[i].inclusive);
		}
	}
}

/* A recursive function's inclusive sums are those of its outermost nodes. */
static void list_functions(struct profile *profile, const struct sample_sum *inclusive,
			   size_t length)
{
	struct function_sums *functions = NULL;
	uint32_t command = 0;

	for (size_t node = 1; node < profile->node_count; node++) {
		const struct profile_node *at = &profile->nodes[node];

		if (at->depth == 1 && profile->detail.by_command)
			command = at->name;

		struct function_sums *function =
			function_of(&functions, (struct function_key){ command, at->name }, length);

		sample_sums_add(function->sums, profile_node_self(profile, node), length);
		if (node >= function->open) {
			sample_sums_add(function->sums + length, inclusive + node * length, length);
			function->open = at->end;
		}
	}
	correct_functions(profile, &functions, length);
	profile->totals = xcalloc(length, sizeof(*profile->totals));
	for (const struct function_sums *function = functions; function;
	     function = function->hh.next)
		add_function(profile, function, length);
	HASH_FREE(functions);
}

static void report(const struct stack_table *table, struct profile *profile, bool lines)
{
	struct stack_table resolved;

	stack_table_copy_resolved(&resolved, table, lines);
	place_nodes(&resolved, profile);
	copy_corrections(&resolved, profile);
	clear_marks(&resolved);
	stack_table_free(&resolved);

	AUTO_FREE struct sample_sum *inclusive = add_up_subtrees(profile, table->length);

	list_functions(profile, inclusive, table->length);
}

static int compare_functions(const struct profile_function *a, const struct profile_function *b)
{
	int order = strcmp(a->symbol, b->symbol);

	order = order ? order : strcmp(a->object, b->object);
	return order || !a->command ? order : strcmp(a->command, b->command);
}

static int compare_hottest_first(const void *left, const void *right, void *context)
{
	const struct profile_function *a = left, *b = right;
	size_t slot = *(size_t *)context;
	int order = COMPARE(b->counts[slot].weight, a->counts[slot].weight);

	if (!order && a->inclusive)
		order = COMPARE(b->inclusive[slot].weight, a->inclusive[slot].weight);
	return order ? order : compare_functions(a, b);
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct profile_function *a = left, *b = right;
	const struct frame_source *sources = context;
	int order = compare_functions(a, b);

	return order ? order : compare_sources(&sources[a->name], &sources[b->name]);
}

static void add_line(struct profile_function *function, const struct frame_source *source,
		     struct profile_count *counts, size_t length)
{
	bool sampled = false;

	for (size_t i = 0; i < length; i++)
		sampled |= counts[i].samples != 0;
	if (sampled)
		APPEND(function->lines, function->line_count,
		       (struct profile_line){ source->file, source->line, source->inlined, counts,
					      .source = source->text });
}

/* The profile by line lists each line as a function, so the two lists are walked side by side. */
static void list_lines(struct profile *profile, const char *lines_of, size_t length)
{
	struct profile *by_line = profile->by_line;
	struct profile_function *line = by_line->functions;

	if (!profile->count || !by_line->count)
		return;
	qsort_r(profile->functions, profile->count, sizeof(*line), compare_lines, profile->sources);
	qsort_r(line, by_line->count, sizeof(*line), compare_lines, by_line->sources);
	for (struct profile_function *function = profile->functions;
	     function < profile->functions + profile->count; function++) {
		function->has_lines = text_equal(lines_of, EVERY_OBJECT) ||
				      text_equal(lines_of, function->object);
		for (; line < by_line->functions + by_line->count &&
		       compare_functions(line, function) <= 0;
		     line++)
			if (function->has_lines && !compare_functions(line, function))
				add_line(function, &by_line->sources[line->name], line->counts,
					 length);
	}
}

void stack_report(const struct stack_table *table, struct profile *profile, const char *lines_of)
{
	report(table, profile, false);
	if (*lines_of) {
		profile->by_line = xcalloc(1, sizeof(*profile));
		profile->by_line->layout = layout_ref(profile->layout);
		profile->by_line->detail.by_command = profile->detail.by_command;
		report(table, profile->by_line, true);
		list_lines(profile, lines_of, table->length);
	}
	if (profile->count)
		qsort_r(profile->functions, profile->count, sizeof(*profile->functions),
			compare_hottest_first, &profile->layout->events[profile->lead].slot);
}
