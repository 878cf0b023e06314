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

void stack_table_keep(struct stack_table *table, const bool *kept, const struct sample_sum *sums)
{
	AUTO_FREE uint32_t *copies = xcalloc(table->count, sizeof(*copies));
	struct stack_table copy;

	stack_table_init(&copy, table->frames, table->length);
	for (size_t i = 1; i < table->count; i++) {
		if (kept && !kept[i])
			continue;
		copies[i] = stack_table_child(&copy, copies[table->nodes[i].parent],
					      stack_frame_function(table->nodes[i].frame));
		stack_table_add(&copy, copies[i], sums + i * table->length);
	}
	copy.node_max = table->node_max;
	memcpy(copy.seed, table->seed, sizeof(copy.seed));
	copy.corrections = table->corrections;
	copy.line_corrections = table->line_corrections;
	table->corrections = NULL;
	stack_table_free(table);
	memcpy(table, &copy, sizeof(copy));
}

/* Unnamed functions of one object can't be told apart, so a run of them is one frame. */
static uint32_t copy_node(struct stack_table *copy, uint32_t parent, struct stack_frame *frame)
{
	if (copy->nodes[parent].frame == frame && *frame->object &&
	    text_equal(frame->symbol, SYMBOL_UNKNOWN))
		return parent;
	return stack_table_child(copy, parent, frame);
}

static struct stack_frame *resolve(struct stack_frame *frame, bool lines)
{
	return stack_frame_meaning(lines ? frame : stack_frame_function(frame));
}

void stack_table_copy_resolved(struct stack_table *copy, const struct stack_table *table,
			       bool lines)
{
	AUTO_FREE uint32_t *copies = xcalloc(table->count, sizeof(*copies));

	stack_table_init(copy, table->frames, table->length);
	for (size_t i = 1; i < table->count; i++) {
		copies[i] = copy_node(copy, copies[table->nodes[i].parent],
				      resolve(table->nodes[i].frame, lines));
		stack_table_add(copy, copies[i], stack_table_sums(table, i));
	}
	for (const struct stack_correction *at = table->corrections; at; at = at->hh.next)
		stack_table_correct(copy, at->key.command, resolve(at->key.frame, lines),
				    at->changes);
}

void stack_table_add_profile(struct stack_table *table, const struct profile *profile)
{
	AUTO_FREE struct stack_frame **frames =
		xcalloc(profile->name_count, sizeof(struct stack_frame *));
	AUTO_FREE uint32_t *copies = xcalloc(profile->node_count, sizeof(*copies));

	for (size_t i = 0; i < profile->name_count; i++) {
		struct stack_frame *function = stack_frame_intern(
			table->frames, profile->names[i].symbol, profile->names[i].object);

		frames[i] = stack_frame_at(function, &profile->sources[i]);
		stack_frame_unref(function);
	}
	for (size_t i = 1; i < profile->node_count; i++) {
		copies[i] = stack_table_child(table, copies[profile->nodes[i].parent],
					      frames[profile->nodes[i].name]);
		stack_table_add(table, copies[i], profile_node_self(profile, i));
	}
	for (size_t i = 0; i < profile->correction_count; i++)
		stack_table_correct(table, frames[profile->corrections[i].command],
				    frames[profile->corrections[i].name],
				    profile->corrections[i].changes);
	for (size_t i = 0; i < profile->name_count; i++)
		stack_frame_unref(frames[i]);
}
