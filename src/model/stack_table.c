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

void stack_table_init(struct stack_table *table, struct stack_frames *frames, size_t length)
{
	size_t node_size = sizeof(struct stack_node) + length * sizeof(struct sample_sum);

	*table = (struct stack_table){ .frames = frames,
				       .length = length,
				       .seed = { 0x330e, 0xabcd, 0x1234 },
				       .node_max = MIN(MAX(BYTES_MAX / node_size, NODES_MIN),
						       NODES_MAX - 2 * STACK_DEPTH_MAX) };
	add_node(table, (struct stack_node){ 0 });
}

void stack_table_free(struct stack_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		stack_frame_unref(table->nodes[i].frame);
	for (struct stack_correction *at = table->corrections; at; at = at->hh.next) {
		stack_frame_unref(at->key.command);
		stack_frame_unref(at->key.frame);
	}
	HASH_FREE(table->corrections);
	free(table->nodes);
	free(table->sums);
	free(table->index);
	*table = (struct stack_table){ 0 };
}

static uint32_t *place_of(const struct stack_table *table, uint32_t parent,
			  const struct stack_frame *frame)
{
	size_t at = (size_t)(((uintptr_t)frame + parent * UINT64_C(0x51ed27)) *
				     UINT64_C(0x9e3779b97f4a7c15) >>
			     32);

	for (;; at++) {
		uint32_t *place = &table->index[at & (table->index_size - 1)];

		if (!*place ||
		    (table->nodes[*place].frame == frame && table->nodes[*place].parent == parent))
			return place;
	}
}

static void grow_index(struct stack_table *table)
{
	free(table->index);
	table->index_size = MAX(table->index_size * 2, 256);
	table->index = xcalloc(table->index_size, sizeof(*table->index));
	for (uint32_t i = 1; i < table->count; i++)
		*place_of(table, table->nodes[i].parent, table->nodes[i].frame) = i;
}

uint32_t stack_table_child(struct stack_table *table, uint32_t parent, struct stack_frame *frame)
{
	if (table->count * 2 >= table->index_size)
		grow_index(table);

	uint32_t *place = place_of(table, parent, frame);

	if (!*place) {
		*place = (uint32_t)table->count;
		table->line_nodes += frame->function != NULL;
		add_node(table, (struct stack_node){ stack_frame_ref(frame), parent });
	}
	return *place;
}

void stack_table_add(struct stack_table *table, uint32_t node, const struct sample_sum *sums)
{
	sample_sums_add(stack_table_sums(table, node), sums, table->length);
}

bool stack_table_correct(struct stack_table *table, struct stack_frame *command,
			 struct stack_frame *frame, const struct sample_correction *changes)
{
	struct correction_key key = { command, frame };
	struct stack_correction *found;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, table->corrections, &key, sizeof(key), found);
	if (!found && (frame->function || HASH_COUNT(table->corrections) - table->line_corrections <
						  table->node_max)) {
		table->line_corrections += frame->function != NULL;
		found = xcalloc(1, sizeof(*found) + table->length * sizeof(*changes));
		found->key =
			(struct correction_key){ stack_frame_ref(command), stack_frame_ref(frame) };
		HASH_ADD(hh, table->corrections, key, sizeof(key), found);
	}
	for (size_t i = 0; found && i < table->length; i++) {
		sample_change_add(&found->changes[i].own, changes[i].own);
		sample_change_add(&found->changes[i].inclusive, changes[i].inclusive);
	}
	return found;
}

void stack_table_move_corrections(struct stack_table *table,
				  struct stack_frame *(*rename)(void *context,
								struct stack_frame *function),
				  void *context)
{
	struct stack_correction *before = table->corrections;

	table->corrections = NULL;
	table->line_corrections = 0;
	for (struct stack_correction *at = before; at; at = at->hh.next) {
		struct stack_frame *renamed = rename(context, at->key.frame);

		stack_table_correct(table, at->key.command, renamed ? renamed : at->key.frame,
				    at->changes);
		stack_frame_unref(at->key.command);
		stack_frame_unref(at->key.frame);
	}
	HASH_FREE(before);
}

void stack_table_keep(struct stack_table *table, const bool *kept, const struct sample_sum *sums)
{
	AUTO_FREE uint32_t *copies = xcalloc(table->count, sizeof(*copies));
	struct stack_table copy;

	stack_table_init(&copy, table->frames, table->length);
	for (size_t i = 1; i < table->count; i++) {
		if (!kept[i])
			continue;
		copies[i] = stack_table_child(&copy, copies[table->nodes[i].parent],
					      table->nodes[i].frame);
		stack_table_add(&copy, copies[i], sums + i * table->length);
	}
	copy.node_max = table->node_max;
	memcpy(copy.seed, table->seed, sizeof(copy.seed));
	copy.corrections = table->corrections;
	copy.line_corrections = table->line_corrections;
	copy.lasting_corrections = table->lasting_corrections;
	copy.prepare = table->prepare;
	copy.context = table->context;
	table->corrections = NULL;
	stack_table_free(table);
	memcpy(table, &copy, sizeof(copy));
}

/* Unnamed functions of one object can't be told apart, so of a run of them only the last stays. */
static bool replaces_caller(const struct stack_table *table, size_t node)
{
	if (!table->nodes[node].parent)
		return false;

	struct stack_frame *callee = stack_frame_meaning(table->nodes[node].frame),
			   *caller = stack_frame_meaning(
				   table->nodes[table->nodes[node].parent].frame);

	return stack_frame_function(callee) == stack_frame_function(caller) && !callee->inlined &&
	       *callee->object && text_equal(callee->symbol, SYMBOL_UNKNOWN);
}

/* Where a node of one tree goes in another, in which some take the place of their parents. */
struct node_copy {
	bool replaces_parent;
	bool is_replaced, is_parent; /* by some child, and of some other */
	uint32_t parent, node;
};

static void note_child(struct node_copy *copies, size_t node, uint32_t parent, bool replaces)
{
	copies[node].replaces_parent = replaces;
	copies[parent].is_replaced |= replaces;
	copies[parent].is_parent |= !replaces;
}

/* Finds its parent there. Returns whether it needs a node. */
static bool place_copy(struct node_copy *copies, size_t node, uint32_t parent, bool is_sampled)
{
	struct node_copy *copy = &copies[node];

	copy->parent = copy->replaces_parent ? copies[parent].parent : copies[parent].node;
	return is_sampled || copy->is_parent || !copy->is_replaced;
}

static uint32_t expand(struct stack_table *copy, uint32_t parent, struct stack_frame *frame,
		       bool places)
{
	return stack_table_child(copy,
				 frame->outer ? expand(copy, parent, frame->outer, places) : parent,
				 places ? frame : stack_frame_function(frame));
}

static uint32_t copy_node(struct stack_table *copy, uint32_t parent, struct stack_frame *frame,
			  struct stack_detail detail)
{
	frame = stack_frame_meaning(frame);
	return detail.inlined ? expand(copy, parent, frame, detail.places)
			      : stack_table_child(copy, parent,
						  detail.places ? frame : stack_frame_real(frame));
}

void stack_table_copy_resolved(struct stack_table *copy, const struct stack_table *table,
			       struct stack_detail detail)
{
	AUTO_FREE struct node_copy *copies = xcalloc(table->count, sizeof(*copies));

	stack_table_init(copy, table->frames, table->length);
	copy->node_max = SIZE_MAX;
	for (size_t i = 1; i < table->count; i++)
		note_child(copies, i, table->nodes[i].parent, replaces_caller(table, i));
	for (size_t i = 1; i < table->count; i++) {
		const struct sample_sum *sums = stack_table_sums(table, i);

		if (!place_copy(copies, i, table->nodes[i].parent,
				sample_sums_any(sums, table->length)))
			continue;
		copies[i].node = copy_node(copy, copies[i].parent, table->nodes[i].frame, detail);
		stack_table_add(copy, copies[i].node, sums);
	}
	for (const struct stack_correction *at = table->corrections; at; at = at->hh.next) {
		struct stack_frame *frame = stack_frame_meaning(at->key.frame);

		if (detail.inlined || !frame->inlined || frame->outer)
			stack_table_correct(copy, at->key.command,
					    detail.places ? frame : stack_frame_real(frame),
					    at->changes);
	}
}

uint32_t *stack_table_classify(const struct stack_table *table)
{
	uint32_t *classes = xcalloc(table->count, sizeof(*classes));
	struct stack_table copy;

	stack_table_init(&copy, table->frames, 1);
	for (size_t i = 1; i < table->count; i++) {
		const struct stack_node *node = &table->nodes[i];

		/* A placeholder for a name may yet turn out to be another function. */
		classes[i] = expand(&copy, classes[node->parent],
				    node->frame->function ? stack_frame_meaning(node->frame)
							  : node->frame,
				    false);
	}
	stack_table_free(&copy);
	return classes;
}

/* The name that a place was inlined into comes before its own. */
static struct stack_frame *frame_of_name(struct stack_frames *table, const struct profile *profile,
					 struct stack_frame *const *frames, size_t index)
{
	const struct profile_name *name = &profile->names[index];
	const struct frame_source *source = &profile->sources[index];

	if (source->outer)
		return stack_frame_inside(frames[source->outer], source);
	if (name->inlined)
		return stack_frame_intern_inlined(table, name->symbol, name->object);

	struct stack_frame *function = stack_frame_intern(table, name->symbol, name->object),
			   *frame = stack_frame_at(function, source);

	stack_frame_unref(function);
	return frame;
}

static void add_nodes(struct stack_table *table, const struct profile *profile,
		      struct stack_frame *const *names)
{
	AUTO_FREE struct node_copy *copies = xcalloc(profile->node_count, sizeof(*copies));
	AUTO_FREE struct stack_frame **frames =
		xcalloc(profile->node_count, sizeof(struct stack_frame *));

	for (size_t i = 1; i < profile->node_count; i++)
		note_child(copies, i, profile->nodes[i].parent,
			   profile_node_name(profile, i)->inlined);
	for (size_t i = 1; i < profile->node_count; i++) {
		const struct profile_node *node = &profile->nodes[i];
		const struct sample_sum *sums = profile_node_self(profile, i);
		struct stack_frame *name = names[node->name];

		/* Without lines, only the tree tells where a function was inlined. */
		frames[i] = name->inlined && !name->outer
				    ? stack_frame_inside(
					      frames[node->parent],
					      &(struct frame_source){ .inlined = name->text })
				    : stack_frame_ref(name);
		if (!place_copy(copies, i, node->parent, sample_sums_any(sums, table->length)))
			continue;
		copies[i].node = stack_table_child(table, copies[i].parent, frames[i]);
		stack_table_add(table, copies[i].node, sums);
	}
	for (size_t i = 1; i < profile->node_count; i++)
		stack_frame_unref(frames[i]);
}

void stack_table_add_profile(struct stack_table *table, const struct profile *profile)
{
	AUTO_FREE struct stack_frame **frames =
		xcalloc(profile->name_count, sizeof(struct stack_frame *));

	for (size_t i = 0; i < profile->name_count; i++)
		frames[i] = frame_of_name(table->frames, profile, frames, i);
	add_nodes(table, profile, frames);
	for (size_t i = 0; i < profile->correction_count; i++)
		stack_table_correct(table, frames[profile->corrections[i].command],
				    frames[profile->corrections[i].name],
				    profile->corrections[i].changes);
	for (size_t i = 0; i < profile->name_count; i++)
		stack_frame_unref(frames[i]);
}
