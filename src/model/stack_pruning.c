#include "pmtop/model/stack_pruning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"

/* A batch has one leaf, unless the table would then need fewer batches than this part of it. */
#define ONE_LEAF_DIVISOR 32

struct pruning {
	struct stack_table *table;
	struct sample_sum *sums; /* the table's, as they are after the merges so far */
	uint32_t *commands;	 /* of each node */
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
	for (size_t i = 0; i < self->table->length; i++)
		if (sums_of(self, node)[i].samples || sums_of(self, node)[i].weight)
			return true;
	return false;
}

static const struct stack_frame *name_of(const struct pruning *self, uint32_t node)
{
	return stack_frame_meaning(self->table->nodes[node].frame);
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

static bool have_same_leaf(const struct pruning *self, uint32_t a, uint32_t b)
{
	return self->commands[a] == self->commands[b] &&
	       self->table->nodes[a].frame == self->table->nodes[b].frame;
}

/* Merges the stacks that weigh less than a batch. With no batches, it merges all. */
static void merge_rare(struct pruning *self, size_t index, size_t batches)
{
	bool one_leaf = batches >= self->table->node_max / ONE_LEAF_DIVISOR;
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
		batch = batch && (!one_leaf || have_same_leaf(self, batch, node))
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

/* A function that is on the stack several times is corrected once. */
static void correct_stack(struct pruning *self, uint32_t leaf, struct sample_correction *changes)
{
	struct stack_table *table = self->table;

	for (uint32_t node = leaf; node; node = table->nodes[node].parent) {
		struct stack_frame *frame = table->nodes[node].frame;

		if (!frame->mark++)
			stack_table_correct(table, table->nodes[self->commands[leaf]].frame, frame,
					    changes);
		for (size_t i = 0; node == leaf && i < table->length; i++)
			changes[i].own = (struct sample_change){ 0 };
	}
	for (uint32_t node = leaf; node; node = table->nodes[node].parent)
		table->nodes[node].frame->mark = 0;
}

static void correct_functions(struct pruning *self)
{
	const struct stack_table *table = self->table;
	AUTO_FREE struct sample_correction *changes = xcalloc(table->length, sizeof(*changes));

	for (const uint32_t *node = self->order; node < self->order + self->count; node++) {
		const struct sample_sum *before = stack_table_sums(table, *node),
					*after = sums_of(self, *node);

		if (!memcmp(before, after, table->length * sizeof(*before)))
			continue;
		for (size_t i = 0; i < table->length; i++)
			changes[i].own = changes[i].inclusive =
				sample_sum_difference(before[i], after[i]);
		correct_stack(self, *node, changes);
	}
}

static void merge_stacks(struct stack_table *table)
{
	struct pruning self = { .table = table,
				.sums = xmemdup(table->sums, table->count * table->length *
								     sizeof(*table->sums)),
				.commands = xcalloc(table->count, sizeof(*self.commands)),
				.order = xcalloc(table->count, sizeof(*self.order)),
				.kept = xcalloc(table->count, sizeof(*self.kept)) };

	sort_stacks(&self);
	for (size_t batches = table->node_max; mark_kept(&self) > table->node_max / 2 && batches;) {
		batches = batches * 2 / 3;
		for (size_t i = 0; i < table->length; i++)
			merge_rare(&self, i, batches);
	}
	correct_functions(&self);
	stack_table_keep(table, self.kept, self.sums);
	free(self.sums);
	free(self.commands);
	free(self.order);
	free(self.kept);
}

static void move_lines_to_corrections(struct stack_table *table)
{
	AUTO_FREE struct sample_correction *gains = xcalloc(2 * table->length, sizeof(*gains));
	struct sample_correction *losses = gains + table->length;
	const struct sample_sum none = { 0 };

	for (uint32_t node = 1; node < table->count; node++) {
		struct stack_frame *frame = table->nodes[node].frame;
		const struct stack_node *command = &table->nodes[node];

		if (!frame->function)
			continue;
		while (command->parent)
			command = &table->nodes[command->parent];
		for (size_t i = 0; i < table->length; i++) {
			gains[i].own =
				sample_sum_difference(stack_table_sums(table, node)[i], none);
			losses[i].own =
				sample_sum_difference(none, stack_table_sums(table, node)[i]);
		}
		if (stack_table_correct(table, command->frame, frame->function, losses))
			stack_table_correct(table, command->frame, frame, gains);
	}
	stack_table_keep(table, NULL, table->sums);
}

/* Their samples go back to their functions. */
static void drop_lines_rarer_than(struct stack_table *table, double least)
{
	for (struct stack_correction *at = table->corrections, *next; at; at = next) {
		double samples = 0;

		next = at->hh.next;
		for (size_t i = 0; i < table->length; i++)
			samples += (double)at->changes[i].own.samples;
		if (!at->key.frame->function || samples >= least)
			continue;
		stack_table_correct(table, at->key.command, at->key.frame->function, at->changes);
		HASH_DEL(table->corrections, at); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
		table->line_corrections--;
		stack_frame_unref(at->key.command);
		stack_frame_unref(at->key.frame);
		free(at);
	}
}

void stack_pruning_make_room(struct stack_table *table)
{
	size_t half = table->node_max / 2;

	if (table->line_nodes >= half ||
	    (table->line_nodes && table->count - table->line_nodes >= table->node_max))
		move_lines_to_corrections(table);
	if (table->line_corrections >= table->node_max)
		for (int power = 1; table->line_corrections > half; power++)
			drop_lines_rarer_than(table, ldexp(1, power));
	if (table->count - table->line_nodes >= table->node_max)
		merge_stacks(table);
}
