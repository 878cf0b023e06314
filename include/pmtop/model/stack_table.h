/*
 * Samples by call stack, as a tree in which equal stacks share their nodes. Its memory is bounded:
 * when it is full, the rarest stacks keep only their common start, SYMBOL_PRUNED and their leaf.
 */
#ifndef PMTOP_MODEL_STACK_TABLE_H
#define PMTOP_MODEL_STACK_TABLE_H

#include "pmtop/model/function_name.h"
#include "pmtop/model/profile.h"

#define STACK_DEPTH_MAX 1024

struct stack_node {
	struct function_name *name; /* NULL for the root, which is node 0 */
	uint32_t parent;	    /* always an earlier node */
};

struct stack_table {
	struct function_names *names;
	size_t length; /* of each node's array of sums */
	size_t node_max;
	struct stack_node *nodes;
	struct sample_sum *sums; /* of the samples whose leaf is that node */
	size_t count;
	/* Private. */
	uint32_t *index; /* a hash table of nodes by parent and name; 0 is a free place */
	size_t index_size;
};

/* `names` must outlive it. */
void stack_table_init(struct stack_table *table, struct function_names *names, size_t length);
void stack_table_free(struct stack_table *table);

/* Finds or adds a child. It never prunes. */
uint32_t stack_table_child(struct stack_table *table, uint32_t parent, struct function_name *name);

/* Prunes the table if it is full, which changes the numbers of its nodes. */
void stack_table_make_room(struct stack_table *table);

static inline struct sample_sum *stack_table_sums(const struct stack_table *table, size_t node)
{
	return table->sums + node * table->length;
}

/* Fills a new table with the same stacks, and with the meanings of placeholders in their place. */
void stack_table_copy_resolved(struct stack_table *copy, const struct stack_table *table);

/* Adds the stacks of a profile that has the same slots. */
void stack_table_add_profile(struct stack_table *table, const struct profile *profile);

#endif
