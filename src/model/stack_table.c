#include "pmtop/model/stack_table.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define BYTES_MAX ((size_t)8 << 20)
#define NODES_MIN 4096
#define NODES_MAX 65536
#define ROUNDS_WITH_LEAVES 6

static void add_node(struct stack_table *table, struct stack_node node)
{
	size_t size = table->length * sizeof(*table->sums);

	table->sums = xgrow(table->sums, table->count, size);
	memset(stack_table_sums(table, table->count), 0, size);
	APPEND(table->nodes, table->count, node);
}

void stack_table_init(struct stack_table *table, struct function_names *names, size_t length)
{
	size_t node_size = sizeof(struct stack_node) + length * sizeof(struct sample_sum);

	*table = (struct stack_table){ .names = names,
				       .length = length,
				       .node_max = MIN(MAX(BYTES_MAX / node_size, NODES_MIN),
						       NODES_MAX - 2 * STACK_DEPTH_MAX) };
	add_node(table, (struct stack_node){ 0 });
}

void stack_table_free(struct stack_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		function_name_unref(table->nodes[i].name);
	free(table->nodes);
	free(table->sums);
	free(table->index);
	*table = (struct stack_table){ 0 };
}

static uint32_t *place_of(const struct stack_table *table, uint32_t parent,
			  const struct function_name *name)
{
	size_t at = (size_t)(((uintptr_t)name + parent * UINT64_C(0x51ed27)) *
				     UINT64_C(0x9e3779b97f4a7c15) >>
			     32);

	for (;; at++) {
		uint32_t *place = &table->index[at & (table->index_size - 1)];

		if (!*place ||
		    (table->nodes[*place].name == name && table->nodes[*place].parent == parent))
			return place;
	}
}

static void grow_index(struct stack_table *table)
{
	free(table->index);
	table->index_size = MAX(table->index_size * 2, 256);
	table->index = xcalloc(table->index_size, sizeof(*table->index));
	for (uint32_t i = 1; i < table->count; i++)
		*place_of(table, table->nodes[i].parent, table->nodes[i].name) = i;
}

uint32_t stack_table_child(struct stack_table *table, uint32_t parent, struct function_name *name)
{
	if (table->count * 2 >= table->index_size)
		grow_index(table);

	uint32_t *place = place_of(table, parent, name);

	if (!*place) {
		*place = (uint32_t)table->count;
		add_node(table, (struct stack_node){ function_name_ref(name), parent });
	}
	return *place;
}

static void add_sums(struct stack_table *table, uint32_t node, const struct sample_sum *sums)
{
	for (size_t i = 0; i < table->length; i++)
		sample_sum_add(&stack_table_sums(table, node)[i], sums[i]);
}

static uint64_t samples_in(const struct stack_table *table, size_t node)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < table->length; i++)
		samples = add_capped(samples, stack_table_sums(table, node)[i].samples);
	return samples;
}

/* Unnamed functions of one object can't be told apart, so a run of them is one frame. */
static uint32_t copy_node(struct stack_table *copy, uint32_t parent, struct function_name *name)
{
	name = function_name_meaning(name);
	if (copy->nodes[parent].name == name &&
	    (!*name->object ? text_equal(name->symbol, SYMBOL_PRUNED)
			    : text_equal(name->symbol, SYMBOL_UNKNOWN)))
		return parent;
	return stack_table_child(copy, parent, name);
}

struct pruning {
	const uint64_t *samples; /* of each node with its subtree; NULL to keep every node */
	uint64_t least;
	bool keeps_leaves;
};

static void copy_table(struct stack_table *copy, const struct stack_table *table,
		       const struct pruning *pruning)
{
	uint32_t *copies = xcalloc(
		table->count, sizeof(*copies)); /* of a pruned node: its last kept ancestor's */
	struct function_name *mark = function_name_intern(table->names, SYMBOL_PRUNED, "");

	stack_table_init(copy, table->names, table->length);
	copy->node_max = table->node_max;
	for (size_t i = 1; i < table->count; i++) {
		const struct stack_node *node = &table->nodes[i];
		bool kept = !pruning->samples || pruning->samples[i] >= pruning->least;
		uint32_t leaf = copies[i] = kept ? copy_node(copy, copies[node->parent], node->name)
						 : copies[node->parent];

		if (!kept && samples_in(table, i)) {
			leaf = copy_node(copy, leaf, mark);
			if (pruning->keeps_leaves)
				leaf = copy_node(copy, leaf, node->name);
		}
		if (leaf)
			add_sums(copy, leaf, stack_table_sums(table, i));
	}
	function_name_unref(mark);
	free(copies);
}

void stack_table_copy_resolved(struct stack_table *copy, const struct stack_table *table)
{
	copy_table(copy, table, &(struct pruning){ 0 });
}

void stack_table_make_room(struct stack_table *table)
{
	if (table->count < table->node_max)
		return;

	uint64_t *samples = xcalloc(table->count, sizeof(*samples));
	struct pruning pruning = { samples, 2, true };
	struct stack_table copy;

	for (size_t i = table->count; --i;) {
		samples[i] = add_capped(samples[i], samples_in(table, i));
		samples[table->nodes[i].parent] =
			add_capped(samples[table->nodes[i].parent], samples[i]);
	}
	for (int round = 1;; round++) {
		copy_table(&copy, table, &pruning);
		if (copy.count <= table->node_max / 2)
			break;
		stack_table_free(&copy);
		/* If the leaves alone are too many, start again without them. */
		pruning.keeps_leaves = round < ROUNDS_WITH_LEAVES;
		pruning.least = round == ROUNDS_WITH_LEAVES	? 2
				: pruning.least > INT64_MAX / 4 ? UINT64_MAX
								: pruning.least * 4;
	}
	stack_table_free(table);
	memcpy(table, &copy, sizeof(copy));
	free(samples);
}

void stack_table_add_profile(struct stack_table *table, const struct profile *profile)
{
	struct function_name **names = xcalloc(profile->name_count, sizeof(struct function_name *));
	uint32_t *copies = xcalloc(profile->node_count, sizeof(*copies));

	stack_table_make_room(table);
	for (size_t i = 0; i < profile->name_count; i++)
		names[i] = function_name_intern(table->names, profile->names[i].symbol,
						profile->names[i].object);
	for (size_t i = 1; i < profile->node_count; i++) {
		copies[i] = stack_table_child(table, copies[profile->nodes[i].parent],
					      names[profile->nodes[i].name]);
		add_sums(table, copies[i], profile_node_self(profile, i));
	}
	for (size_t i = 0; i < profile->name_count; i++)
		function_name_unref(names[i]);
	free(names);
	free(copies);
}
