#include "pmtop/model/stack_table.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define BYTES_MAX ((size_t)8 << 20)
#define NODES_MIN 4096
#define NODES_MAX 65536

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
				       .seed = { 0x330e, 0xabcd, 0x1234 },
				       .node_max = MIN(MAX(BYTES_MAX / node_size, NODES_MIN),
						       NODES_MAX - 2 * STACK_DEPTH_MAX) };
	add_node(table, (struct stack_node){ 0 });
}

void stack_table_free(struct stack_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		function_name_unref(table->nodes[i].name);
	for (struct stack_correction *at = table->corrections; at; at = at->hh.next) {
		function_name_unref(at->key.command);
		function_name_unref(at->key.name);
	}
	HASH_FREE(table->corrections);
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

void stack_table_add(struct stack_table *table, uint32_t node, const struct sample_sum *sums)
{
	sample_sums_add(stack_table_sums(table, node), sums, table->length);
}

void stack_table_correct(struct stack_table *table, struct function_name *command,
			 struct function_name *name, const struct sample_correction *changes)
{
	struct correction_key key = { command, name };
	struct stack_correction *found;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, table->corrections, &key, sizeof(key), found);
	if (!found && HASH_COUNT(table->corrections) < table->node_max) {
		found = xcalloc(1, sizeof(*found) + table->length * sizeof(*changes));
		found->key = (struct correction_key){ function_name_ref(command),
						      function_name_ref(name) };
		HASH_ADD(hh, table->corrections, key, sizeof(key), found);
	}
	for (size_t i = 0; found && i < table->length; i++) {
		sample_change_add(&found->changes[i].own, changes[i].own);
		sample_change_add(&found->changes[i].inclusive, changes[i].inclusive);
	}
}

void stack_table_keep(struct stack_table *table, const bool *kept, const struct sample_sum *sums)
{
	uint32_t *copies = xcalloc(table->count, sizeof(*copies));
	struct stack_table copy;

	stack_table_init(&copy, table->names, table->length);
	for (size_t i = 1; i < table->count; i++) {
		if (!kept[i])
			continue;
		copies[i] = stack_table_child(&copy, copies[table->nodes[i].parent],
					      table->nodes[i].name);
		stack_table_add(&copy, copies[i], sums + i * table->length);
	}
	copy.node_max = table->node_max;
	memcpy(copy.seed, table->seed, sizeof(copy.seed));
	copy.corrections = table->corrections;
	table->corrections = NULL;
	stack_table_free(table);
	memcpy(table, &copy, sizeof(copy));
	free(copies);
}

/* Unnamed functions of one object can't be told apart, so a run of them is one frame. */
static uint32_t copy_node(struct stack_table *copy, uint32_t parent, struct function_name *name)
{
	name = function_name_meaning(name);
	if (copy->nodes[parent].name == name && *name->object &&
	    text_equal(name->symbol, SYMBOL_UNKNOWN))
		return parent;
	return stack_table_child(copy, parent, name);
}

void stack_table_copy_resolved(struct stack_table *copy, const struct stack_table *table)
{
	uint32_t *copies = xcalloc(table->count, sizeof(*copies));

	stack_table_init(copy, table->names, table->length);
	for (size_t i = 1; i < table->count; i++) {
		copies[i] = copy_node(copy, copies[table->nodes[i].parent], table->nodes[i].name);
		stack_table_add(copy, copies[i], stack_table_sums(table, i));
	}
	for (const struct stack_correction *at = table->corrections; at; at = at->hh.next)
		stack_table_correct(copy, at->key.command, function_name_meaning(at->key.name),
				    at->changes);
	free(copies);
}

void stack_table_add_profile(struct stack_table *table, const struct profile *profile)
{
	struct function_name **names = xcalloc(profile->name_count, sizeof(struct function_name *));
	uint32_t *copies = xcalloc(profile->node_count, sizeof(*copies));

	for (size_t i = 0; i < profile->name_count; i++)
		names[i] = function_name_intern(table->names, profile->names[i].symbol,
						profile->names[i].object);
	for (size_t i = 1; i < profile->node_count; i++) {
		copies[i] = stack_table_child(table, copies[profile->nodes[i].parent],
					      names[profile->nodes[i].name]);
		stack_table_add(table, copies[i], profile_node_self(profile, i));
	}
	for (size_t i = 0; i < profile->correction_count; i++)
		stack_table_correct(table, names[profile->corrections[i].command],
				    names[profile->corrections[i].name],
				    profile->corrections[i].changes);
	for (size_t i = 0; i < profile->name_count; i++)
		function_name_unref(names[i]);
	free(names);
	free(copies);
}
