#include "pmtop/model/stack_report.h"

#include <stdlib.h>
#include <string.h>

#include "model/profile_lines.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* The copy of a text that frames share. */
struct text_copy {
	const char *original;
	char *copy;
	UT_hash_handle hh;
};

struct report {
	struct profile *profile; /* it has the texts */
	struct text_copy *texts;
	struct profile *tree; /* that, or its `by_line` */
	bool inlines;
	const struct sample_sum *unsampled;
	struct stack_frame *unsampled_mark;
};

struct function_sums {
	struct function_key {
		uint32_t command, name;
	} key;
	size_t open; /* the end of the subtree of its last outermost node */
	UT_hash_handle hh;
	struct sample_sum sums[]; /* its own, and then those with its callees */
};

static int compare_frames(const struct stack_frame *a, const struct stack_frame *b)
{
	int order = strcmp(a->symbol, b->symbol);

	order = order ? order : strcmp(a->object, b->object);
	return order ? order : COMPARE(a->inlined, b->inlined);
}

/* Where inlined functions are no frames, a place goes by the name of its real function. */
static const struct stack_frame *name_of(const struct report *self, struct stack_frame *frame)
{
	return self->inlines ? stack_frame_function(frame) : stack_frame_real(frame);
}

struct siblings {
	const struct report *report;
	const struct stack_node *nodes;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct siblings *self = context;
	const struct stack_node *a = &self->nodes[*(const uint32_t *)left],
				*b = &self->nodes[*(const uint32_t *)right];
	int order = COMPARE(a->parent, b->parent);

	if (order)
		return order;
	order = compare_frames(name_of(self->report, a->frame), name_of(self->report, b->frame));
	order = order ? order : compare_source_lines(&a->frame->source, &b->frame->source);
	order = order ? order : COMPARE(a->frame->source.address, b->frame->source.address);
	return order ? order : COMPARE(a, b);
}

static char *copy_text(struct report *self, const char *text)
{
	struct text_copy *found;

	if (!text)
		return NULL;
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND_PTR(self->texts, &text, found);
	if (!found) {
		found = xcalloc(1, sizeof(*found));
		found->original = text;
		found->copy = xstrdup(text);
		HASH_ADD_PTR(self->texts, original, found);
		APPEND(self->profile->texts, self->profile->text_count, found->copy);
	}
	return found->copy;
}

static void add_name(struct report *self, const struct stack_frame *name,
		     struct frame_source source)
{
	struct profile *tree = self->tree;
	size_t count = tree->name_count;

	source.file = copy_text(self, source.file);
	source.inlined = copy_text(self, source.inlined);
	source.unnamed = name->source.unnamed;
	source_text_ref(source.text);
	APPEND(tree->sources, count, source);
	APPEND(tree->names, tree->name_count,
	       (struct profile_name){ copy_text(self, name->symbol), copy_text(self, name->object),
				      name->inlined });
}

/* A frame's mark is the index of its name plus 1. */
static uint32_t index_of(struct report *self, struct stack_frame *frame)
{
	if (!frame->mark) {
		struct frame_source source = frame->source;

		source.outer = frame->outer ? index_of(self, frame->outer) : 0;
		add_name(self, name_of(self, frame), source);
		frame->mark = (uint32_t)self->tree->name_count;
	}
	return frame->mark - 1;
}

/* A parent comes before its children in `sorted` too, so its place is known by then. */
static void place_nodes(struct report *self, const struct stack_table *table)
{
	struct profile *profile = self->tree;
	size_t count = table->count, size = table->length * sizeof(struct sample_sum);
	AUTO_FREE uint32_t *sorted = xcalloc(count, sizeof(*sorted));
	AUTO_FREE uint32_t *sizes = xcalloc(count, sizeof(*sizes));
	AUTO_FREE uint32_t *places = xcalloc(count, sizeof(*places));
	AUTO_FREE uint32_t *next = xcalloc(count, sizeof(*next));

	for (size_t i = count; --i;) {
		sorted[i] = (uint32_t)i;
		sizes[table->nodes[i].parent] += ++sizes[i];
	}
	qsort_r(sorted + 1, count - 1, sizeof(*sorted), compare_siblings,
		&(struct siblings){ self, table->nodes });
	profile->node_count = count;
	profile->nodes = xcalloc(count, sizeof(*profile->nodes));
	profile->node_sums = xcalloc(count, size);
	profile->nodes[0].end = (uint32_t)count;
	add_name(self, &(struct stack_frame){ .symbol = "all", .object = "" },
		 (struct frame_source){ 0 });
	next[0] = 1;
	for (size_t i = 1; i < count; i++) {
		uint32_t node = sorted[i], parent = table->nodes[node].parent, place = next[parent];

		places[node] = place;
		next[node] = place + 1;
		next[parent] += sizes[node];
		profile->nodes[place] =
			(struct profile_node){ index_of(self, table->nodes[node].frame),
					       profile->nodes[places[parent]].depth + 1,
					       places[parent], place + sizes[node] };
		memcpy(profile->node_sums + place * table->length, stack_table_sums(table, node),
		       size);
	}
}

/* What the places of one function have gained and lost may cancel out. */
static bool changes_anything(const struct sample_correction *changes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (changes[i].own.samples || changes[i].own.weight ||
		    changes[i].inclusive.samples || changes[i].inclusive.weight)
			return true;
	return false;
}

static void copy_corrections(struct report *self, const struct stack_table *table)
{
	struct profile *profile = self->tree;

	for (const struct stack_correction *at = table->corrections; at; at = at->hh.next) {
		if (!changes_anything(at->changes, table->length))
			continue;

		struct profile_correction copy = {
			.command = index_of(self, at->key.command),
			.changes = xmemdup(at->changes, table->length * sizeof(*at->changes))
		};

		copy.name = index_of(self, at->key.frame);
		APPEND(profile->corrections, profile->correction_count, copy);
	}
}

static void clear_mark(struct stack_frame *frame)
{
	for (; frame && frame->mark; frame = frame->outer)
		frame->mark = 0;
}

static void clear_marks(const struct stack_table *table)
{
	for (size_t i = 1; i < table->count; i++)
		clear_mark(table->nodes[i].frame);
	for (const struct stack_correction *at = table->corrections; at; at = at->hh.next) {
		clear_mark(at->key.command);
		clear_mark(at->key.frame);
	}
}

/* Returns each node's sums with those of its subtree. The caller frees them. */
static struct sample_sum *add_up_subtrees(struct profile *profile, size_t length)
{
	size_t all = profile->node_count * length;
	struct sample_sum *sums = xmemdup(profile->node_sums, all * sizeof(*sums));

	for (size_t node = profile->node_count; --node;)
		sample_sums_add(sums + profile->nodes[node].parent * length, sums + node * length,
				length);
	profile->node_counts = sample_sums_finish(sums, all);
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
					     .object = name->object,
					     .inlined = name->inlined };
	bool sampled = false;

	for (size_t i = 0; i < length; i++)
		sampled |= sums->sums[i].samples || sums->sums[i].weight;
	/* A command or a mark is listed only if samples end there. */
	if (!sampled && !*name->object)
		return;
	function.command =
		profile->detail.by_command ? profile->names[sums->key.command].symbol : NULL;
	function.counts = sample_sums_finish(sums->sums, length);
	function.inclusive =
		profile->detail.stacks ? sample_sums_finish(sums->sums + length, length) : NULL;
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
	AUTO_FREE struct function_sums **reals =
		xcalloc(profile->node_count, sizeof(struct function_sums *));
	uint32_t command = 0;

	for (size_t node = 1; node < profile->node_count; node++) {
		const struct profile_node *at = &profile->nodes[node];

		if (at->depth == 1 && profile->detail.by_command)
			command = at->name;

		struct function_sums *function =
			function_of(&functions, (struct function_key){ command, at->name }, length);

		reals[node] = profile->names[at->name].inlined ? reals[at->parent] : function;
		sample_sums_add(reals[node]->sums, profile_node_self(profile, node), length);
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

/* Returns as add_up_subtrees() does. */
static struct sample_sum *make_tree(struct report *self, const struct stack_table *table,
				    struct profile *tree)
{
	struct stack_table resolved;

	self->tree = tree;
	stack_table_copy_resolved(
		&resolved, table,
		(struct stack_detail){ .places = tree != self->profile, .inlined = self->inlines });
	if (self->unsampled)
		stack_table_add(&resolved, stack_table_child(&resolved, 0, self->unsampled_mark),
				self->unsampled);
	place_nodes(self, &resolved);
	copy_corrections(self, &resolved);
	clear_marks(&resolved);
	stack_table_free(&resolved);
	return add_up_subtrees(tree, table->length);
}

static int compare_hottest_first(const void *left, const void *right, void *context)
{
	const struct profile_function *a = left, *b = right;
	size_t slot = *(size_t *)context;
	int order = COMPARE(b->counts[slot].weight, a->counts[slot].weight);

	if (!order && a->inclusive)
		order = COMPARE(b->inclusive[slot].weight, a->inclusive[slot].weight);
	return order ? order : compare_function_names(a, b);
}

static bool has_weight(const struct sample_sum *sums, size_t length)
{
	for (size_t i = 0; sums && i < length; i++)
		if (sums[i].weight)
			return true;
	return false;
}

void stack_report_with(const struct stack_table *table, const struct sample_sum *unsampled,
		       struct profile *profile, const char *lines_of)
{
	struct report self = { .profile = profile,
			       .inlines = profile_inlines(profile->detail),
			       .unsampled = has_weight(unsampled, table->length) ? unsampled : NULL,
			       .unsampled_mark =
				       stack_frame_intern(table->frames, SYMBOL_UNSAMPLED, "") };
	struct sample_sum *inclusive = make_tree(&self, table, profile);

	list_functions(profile, inclusive, table->length);
	free(inclusive);
	if (*lines_of) {
		profile->by_line = xcalloc(1, sizeof(*profile));
		profile->by_line->layout = layout_ref(profile->layout);
		profile->by_line->detail = profile->detail;
		profile->by_line->lead = profile->lead;
		profile->by_line->totals =
			xmemdup(profile->totals, table->length * sizeof(*profile->totals));
		free(make_tree(&self, table, profile->by_line));
		profile_lines_list(profile, lines_of);
	}
	HASH_FREE(self.texts);
	stack_frame_unref(self.unsampled_mark);
	if (profile->count)
		qsort_r(profile->functions, profile->count, sizeof(*profile->functions),
			compare_hottest_first, &profile->layout->events[profile->lead].slot);
}

void stack_report(const struct stack_table *table, struct profile *profile, const char *lines_of)
{
	stack_report_with(table, NULL, profile, lines_of);
}

void stack_report_again(struct profile *profile)
{
	const char *lines_of = profile->by_line ? EVERY_OBJECT : "";
	struct stack_frames frames = { 0 };
	struct stack_table table;

	stack_table_init(&table, &frames, profile_counts_length(profile->layout));
	stack_table_add_profile(&table, profile_stacks(profile));
	profile_free_stacks(profile);
	stack_report(&table, profile, lines_of);
	stack_table_free(&table);
}
