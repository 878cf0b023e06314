/* Samples by call stack, as a tree in which equal stacks share their nodes. */
#ifndef PMTOP_MODEL_STACK_TABLE_H
#define PMTOP_MODEL_STACK_TABLE_H

#include "pmtop/model/function_name.h"
#include "pmtop/model/profile.h"

#define STACK_DEPTH_MAX 1024

struct stack_node {
	struct function_name *name; /* NULL for the root, which is node 0 */
	uint32_t parent;	    /* always an earlier node */
};

struct stack_correction {
	struct correction_key {
		struct function_name *command, *name;
	} key;
	UT_hash_handle hh;
	struct sample_correction changes[];
};

struct stack_table {
	struct function_names *names;
	size_t length;	 /* of each node's array of sums */
	size_t node_max; /* at which it should be pruned */
	struct stack_node *nodes;
	struct sample_sum *sums; /* of the samples whose leaf is that node */
	size_t count;
	struct stack_correction *corrections;
	unsigned short seed[3]; /* for pruning, which gives the same result for the same stacks */
	/* Private. */
	uint32_t *index; /* a hash table of nodes by parent and name; 0 is a free place */
	size_t index_size;
};

/* `names` must outlive it. */
void stack_table_init(struct stack_table *table, struct function_names *names, size_t length);
void stack_table_free(struct stack_table *table);

/* Finds or adds a child. It never prunes. */
uint32_t stack_table_child(struct stack_table *table, uint32_t parent, struct function_name *name);
void stack_table_add(struct stack_table *table, uint32_t node, const struct sample_sum *sums);

/* Keeps the marked nodes, whose parents must be marked too, and gives them these sums. */
void stack_table_keep(struct stack_table *table, const bool *kept, const struct sample_sum *sums);

/* Adds to a function's corrections. No more functions get them than the table may have nodes. */
void stack_table_correct(struct stack_table *table, struct function_name *command,
			 struct function_name *name, const struct sample_correction *changes);

static inline struct sample_sum *stack_table_sums(const struct stack_table *table, size_t node)
{
	return table->sums + node * table->length;
}

/* Fills a new table with the same stacks, and with the meanings of placeholders in their place. */
void stack_table_copy_resolved(struct stack_table *copy, const struct stack_table *table);

/* Adds the stacks of a profile that has the same slots. */
void stack_table_add_profile(struct stack_table *table, const struct profile *profile);

#endif
