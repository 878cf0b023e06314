/* Samples by call stack, as a tree in which equal stacks share their nodes. */
#ifndef PMTOP_MODEL_STACK_TABLE_H
#define PMTOP_MODEL_STACK_TABLE_H

#include "pmtop/model/stack_frame.h"

#define STACK_DEPTH_MAX 1024

struct stack_node {
	struct stack_frame *frame; /* NULL for the root, which is node 0 */
	uint32_t parent;	   /* always an earlier node */
};

struct stack_correction {
	struct correction_key {
		struct stack_frame *command, *frame;
	} key;
	UT_hash_handle hh;
	struct sample_correction changes[];
};

struct stack_table {
	struct stack_frames *frames;
	size_t length;	 /* of each node's array of sums */
	size_t node_max; /* at which it should be pruned */
	struct stack_node *nodes;
	struct sample_sum *sums; /* of the samples whose leaf is that node */
	size_t count;
	struct stack_correction *corrections;
	size_t line_nodes, line_corrections; /* those whose frames are places */
	size_t lasting_corrections; /* of those, the ones that could not be dropped last time */
	unsigned short seed[3]; /* for pruning, which gives the same result for the same stacks */
	/* Called before pruning, to give placeholders their meaning; false asks for more time. */
	bool (*prepare)(void *context);
	void *context;
	/* Private. */
	uint32_t *index; /* a hash table of nodes by parent and frame; 0 is a free place */
	size_t index_size;
};

/* `frames` must outlive it. */
void stack_table_init(struct stack_table *table, struct stack_frames *frames, size_t length);
void stack_table_free(struct stack_table *table);

/* Finds or adds a child. It never prunes. */
uint32_t stack_table_child(struct stack_table *table, uint32_t parent, struct stack_frame *frame);
void stack_table_add(struct stack_table *table, uint32_t node, const struct sample_sum *sums);

/* Keeps the marked nodes, with these sums. Their parents must be marked too. */
void stack_table_keep(struct stack_table *table, const bool *kept, const struct sample_sum *sums);

/* Adds to a frame's corrections. Returns false if node_max other functions have some. */
bool stack_table_correct(struct stack_table *table, struct stack_frame *command,
			 struct stack_frame *frame, const struct sample_correction *changes);

static inline struct sample_sum *stack_table_sums(const struct stack_table *table, size_t node)
{
	return table->sums + node * table->length;
}

/* Hands the corrections of each function for which `rename` has a frame over to that one. */
void stack_table_move_corrections(struct stack_table *table,
				  struct stack_frame *(*rename)(void *context,
								struct stack_frame *function),
				  void *context);

/* What a copy of a table tells apart, besides real functions. */
struct stack_detail {
	bool places;
	bool inlined; /* each inlined function gets a node */
};

/* Fills a new table with the same stacks, and with no placeholders. */
void stack_table_copy_resolved(struct stack_table *copy, const struct stack_table *table,
			       struct stack_detail detail);

/*
 * For each node, a number that it shares with those that have the same functions, inlined ones
 * included. The caller frees them.
 */
uint32_t *stack_table_classify(const struct stack_table *table);

/* Adds the stacks of a profile that has the same slots. */
void stack_table_add_profile(struct stack_table *table, const struct profile *profile);

#endif
