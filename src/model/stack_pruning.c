#include "pmtop/model/stack_pruning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"

/* A batch has one leaf, unless the table would then need fewer batches than this part of it. */
#define ONE_LEAF_DIVISOR 32

enum batch_kind {
	SAME_FUNCTIONS,
	SAME_LEAF,
	ANY_STACKS
};

struct pruning {
	struct stack_table *table;
	struct sample_sum *sums; /* the table's, as they are after the merges so far */
	uint32_t *commands;	 /* of each node */
	uint32_t *classes;	 /* see stack_table_classify() */
	uint32_t *order;	 /* the nodes that have sums, with like stacks side by side */
	size_t count;
	bool *kept;
};

static struct sample_sum *sums_of(const struct pruning *self, size_t node)
{
	return self->sums + node * self->table->length;
}

static bool has_sums(const struct pruning *self, size_t node)
{
	return sample_sums_any(sums_of(self, node), self->table->length);
}

static const struct stack_frame *name_of(const struct pruning *self, uint32_t node)
{
	return stack_frame_real(self->table->nodes[node].frame);
}

static int compare_names(const struct stack_frame *a, const struct stack_frame *b)
{
	int order = a == b ? 0 : strcmp(a->symbol, b->symbol);

	return order || a == b ? order : strcmp(a->object, b->object);
}

/* By command, and then from the leaf outwards. */
static int compare_stacks(const void *left, const void *right, void *context)
{
	const struct pruning *self = context;
	const uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	int order = COMPARE(self->commands[first], self->commands[second]);
	uint32_t a = first, b = second;

	for (; !order && a && b; a = self->table->nodes[a].parent, b = self->table->nodes[b].parent)
		order = compare_names(name_of(self, a), name_of(self, b));
	order = order ? order : COMPARE(a, b);
	order = order ? order : COMPARE(self->classes[first], self->classes[second]);
	return order ? order : COMPARE(first, second);
}

static void sort_stacks(struct pruning *self)
{
	for (uint32_t node = 1; node < self->table->count; node++) {
		uint32_t parent = self->table->nodes[node].parent;

		self->commands[node] = parent ? self->commands[parent] : node;
		if (has_sums(self, node))
			self->order[self->count++] = node;
	}
	qsort_r(self->order, self->count, sizeof(*self->order), compare_stacks, self);
}

static double weight_of(const struct pruning *self, uint32_t node, size_t index)
{
	return fabs((double)sums_of(self, node)[index].weight);
}

/* Returns the one that has the sums of both. */
static uint32_t merge(struct pruning *self, uint32_t a, uint32_t b, size_t index)
{
	double both = weight_of(self, a, index) + weight_of(self, b, index);
	bool first = erand48(self->table->seed) * both < weight_of(self, a, index);
	struct sample_sum *taken = &sums_of(self, first ? b : a)[index];

	sample_sum_add(&sums_of(self, first ? a : b)[index], *taken);
	*taken = (struct sample_sum){ 0 };
	return first ? a : b;
}

static bool may_merge(const struct pruning *self, uint32_t a, uint32_t b, enum batch_kind kind)
{
	const struct stack_node *nodes = self->table->nodes;

	if (kind == SAME_LEAF)
		return self->commands[a] == self->commands[b] &&
		       (nodes[a].frame->function || nodes[b].frame->function
				? name_of(self, a) == name_of(self, b)
				: nodes[a].frame == nodes[b].frame);
	return kind == ANY_STACKS || self->classes[a] == self->classes[b];
}

/* Merges the stacks that weigh less than a batch. With no batches, it merges all. */
static void merge_rare(struct pruning *self, size_t index, size_t batches, enum batch_kind kind)
{
	double total = 0;
	uint32_t batch = 0;

	for (size_t i = 0; i < self->count; i++)
		total += weight_of(self, self->order[i], index);

	double least = batches ? total / (double)batches : INFINITY;

	for (size_t i = 0; i < self->count; i++) {
		uint32_t node = self->order[i];
		const struct stack_frame *frame = name_of(self, node);
		const struct sample_sum *sum = &sums_of(self, node)[index];

		if ((!sum->samples && !sum->weight) || weight_of(self, node, index) >= least ||
		    (batches && !*frame->object && !strcmp(frame->symbol, SYMBOL_UNSAMPLED)))
			continue;
		batch = batch && may_merge(self, batch, node, kind)
				? merge(self, batch, node, index)
				: node;
		if (weight_of(self, batch, index) >= least)
			batch = 0;
	}
}

/* Returns how many nodes are on the stacks that still have sums. */
static size_t mark_kept(struct pruning *self)
{
	size_t count = 0;

	memset(self->kept, 0, self->table->count * sizeof(*self->kept));
	for (size_t node = self->table->count; --node;) {
		self->kept[node] |= has_sums(self, node);
		self->kept[self->table->nodes[node].parent] |= self->kept[node];
		count += self->kept[node];
	}
	return count;
}

/*
 * A function that is on the stack several times is corrected once. Without changes, this clears
 * the marks that it leaves for that.
 */
static void correct_inclusive(struct pruning *self, uint32_t leaf,
			      const struct sample_correction *changes)
{
	struct stack_table *table = self->table;

	for (uint32_t node = leaf; node; node = table->nodes[node].parent) {
		struct stack_frame *frame = table->nodes[node].frame;

		for (frame = frame->function ? stack_frame_meaning(frame) : frame; frame;
		     frame = frame->outer) {
			struct stack_frame *function = stack_frame_function(frame);

			if (changes && !function->mark)
				stack_table_correct(table, table->nodes[self->commands[leaf]].frame,
						    function, changes);
			function->mark = changes != NULL;
		}
	}
}

/* Keeps what the sums have lost since they were `before`: of the leaves, or else of all callers. */
static void correct(struct pruning *self, const struct sample_sum *before, bool inclusive)
{
	struct stack_table *table = self->table;
	AUTO_FREE struct sample_correction *changes = xcalloc(table->length, sizeof(*changes));

	for (const uint32_t *node = self->order; node < self->order + self->count; node++) {
		const struct sample_sum *old = before + *node * table->length,
					*now = sums_of(self, *node);

		if (!memcmp(old, now, table->length * sizeof(*old)))
			continue;
		for (size_t i = 0; i < table->length; i++)
			*(inclusive ? &changes[i].inclusive : &changes[i].own) =
				sample_sum_difference(old[i], now[i]);
		if (inclusive) {
			correct_inclusive(self, *node, changes);
			correct_inclusive(self, *node, NULL);
		} else {
			stack_table_correct(table, table->nodes[self->commands[*node]].frame,
					    table->nodes[*node].frame, changes);
		}
	}
}

/* Returns how many nodes are left. */
static size_t merge_places(struct pruning *self)
{
	const struct stack_table *table = self->table;
	size_t left = mark_kept(self);

	for (size_t batches = table->node_max * 2 / 3;
	     left > table->node_max / 2 && batches >= table->node_max / ONE_LEAF_DIVISOR && batches;
	     batches = batches * 2 / 3) {
		for (size_t i = 0; i < table->length; i++)
			merge_rare(self, i, batches, SAME_FUNCTIONS);
		left = mark_kept(self);
	}
	return left;
}

static void merge_functions(struct pruning *self, size_t node_max)
{
	const struct stack_table *table = self->table;
	AUTO_FREE struct sample_sum *before =
		xmemdup(self->sums, table->count * table->length * sizeof(*before));

	for (size_t batches = table->node_max; mark_kept(self) > node_max && batches;) {
		batches = batches * 2 / 3;
		for (size_t i = 0; i < table->length; i++)
			merge_rare(self, i, batches,
				   batches >= table->node_max / ONE_LEAF_DIVISOR ? SAME_LEAF
										 : ANY_STACKS);
	}
	correct(self, before, true);
}

/* Places get room of their own, so that they don't take that of stacks. */
static size_t room_of(const struct stack_table *table)
{
	return table->node_max + MIN(table->line_nodes, table->node_max / 2);
}

static void merge_stacks(struct stack_table *table)
{
	struct pruning self = { .table = table,
				.sums = xmemdup(table->sums, table->count * table->length *
								     sizeof(*table->sums)),
				.commands = xcalloc(table->count, sizeof(*self.commands)),
				.classes = stack_table_classify(table),
				.order = xcalloc(table->count, sizeof(*self.order)),
				.kept = xcalloc(table->count, sizeof(*self.kept)) };

	sort_stacks(&self);
	if (!table->line_nodes || merge_places(&self) > room_of(table) * 2 / 3)
		merge_functions(&self, room_of(table) / 2);
	correct(&self, table->sums, false);
	stack_table_keep(table, self.kept, self.sums);
	free(self.sums);
	free(self.commands);
	free(self.classes);
	free(self.order);
	free(self.kept);
}

/* How many samples a place would lose without it. One that would gain some can't do without. */
static double worth_of(const struct stack_table *table, const struct stack_correction *correction)
{
	double samples = 0;

	for (size_t i = 0; i < table->length; i++) {
		if (correction->changes[i].own.samples < 0)
			return INFINITY;
		samples += (double)correction->changes[i].own.samples;
	}
	return samples;
}

/* Their samples go back to their functions. Returns how many others could be dropped. */
static size_t drop_places_rarer_than(struct stack_table *table, double least)
{
	size_t others = 0;

	for (struct stack_correction *at = table->corrections, *next; at; at = next) {
		double worth = at->key.frame->function ? worth_of(table, at) : INFINITY;

		next = at->hh.next;
		if (worth >= least) {
			others += isfinite(worth) != 0;
			continue;
		}
		stack_table_correct(table, at->key.command, stack_frame_real(at->key.frame),
				    at->changes);
		HASH_DEL(table->corrections, at); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
		table->line_corrections--;
		stack_frame_unref(at->key.command);
		stack_frame_unref(at->key.frame);
		free(at);
	}
	return others;
}

static void drop_rare_places(struct stack_table *table)
{
	size_t left = SIZE_MAX;

	for (int power = 0; left > table->node_max / 2; power++)
		left = drop_places_rarer_than(table, ldexp(1, power));
	table->lasting_corrections = table->line_corrections - left;
}

void stack_pruning_make_room(struct stack_table *table)
{
	if (table->count >= room_of(table) && (!table->prepare || table->prepare(table->context) ||
					       table->count >= 2 * room_of(table)))
		merge_stacks(table);
	if (table->line_corrections >= table->node_max + table->lasting_corrections)
		drop_rare_places(table);
}
