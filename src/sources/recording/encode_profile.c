/*
 * Writes the profile of a line. Its names and nodes are those of real functions, so they are right
 * for a reader that knows no places: the addresses, lines and inlined functions are lists beside
 * them.
 */
#include <inttypes.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/stack_table.h"
#include "sources/recording/profile_keys.h"

struct text_number {
	const char *text; /* interned */
	size_t number;
	UT_hash_handle hh;
};

/* The mark of each is its index plus 1. */
struct frame_list {
	struct stack_frame **items;
	size_t count;
};

struct encoder {
	FILE *file;
	struct stack_table stacks;
	struct frame_list names, places;
	struct text_number *texts;
	uint32_t *order; /* the nodes, each before its callees */
	uint32_t *depths;
};

static void start_item(const struct encoder *self, enum line_list list, size_t index)
{
	if (index)
		fputc(',', self->file);
	else
		fprintf(self->file, ",\"%s\":[", list_keys[list]);
}

/* An empty list is left out, unless it is required. */
static void end_list(const struct encoder *self, enum line_list list, size_t count)
{
	bool required = list == LIST_NAMES || list == LIST_NODES;

	if (!count && required)
		start_item(self, list, 0);
	if (count || required)
		fputc(']', self->file);
}

static uint32_t number_of(struct frame_list *list, struct stack_frame *frame)
{
	if (!frame->mark) {
		APPEND(list->items, list->count, frame);
		frame->mark = (uint32_t)list->count;
	}
	return frame->mark;
}

/* The line of an older recording has no address, and stays a name of its own. */
static bool is_place(const struct stack_frame *frame)
{
	return frame->outer || frame->source.address;
}

static uint32_t name_index(struct encoder *self, struct stack_frame *frame)
{
	return number_of(&self->names, is_place(frame) ? stack_frame_real(frame) : frame) - 1;
}

static uint32_t place_number(struct encoder *self, struct stack_frame *frame)
{
	return is_place(frame) ? number_of(&self->places, frame) : 0;
}

static size_t text_number(struct encoder *self, const char *text)
{
	struct text_number *found;

	if (!text)
		return 0;
	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND_PTR(self->texts, &text, found);
	if (!found) {
		found = xcalloc(1, sizeof(*found));
		found->text = text;
		found->number = HASH_COUNT(self->texts) + 1;
		HASH_ADD_PTR(self->texts, text, found);
	}
	return found->number;
}

static void order_nodes(struct encoder *self)
{
	const struct stack_table *table = &self->stacks;
	AUTO_FREE uint32_t *sizes = xcalloc(table->count, sizeof(*sizes));
	AUTO_FREE uint32_t *next = xcalloc(table->count, sizeof(*next));

	self->order = xcalloc(table->count, sizeof(*self->order));
	self->depths = xcalloc(table->count, sizeof(*self->depths));
	for (size_t node = table->count; --node;)
		sizes[table->nodes[node].parent] += ++sizes[node];
	for (uint32_t node = 1; node < table->count; node++) {
		uint32_t parent = table->nodes[node].parent;

		self->order[next[parent]] = node;
		self->depths[node] = self->depths[parent] + 1;
		next[node] = next[parent] + 1;
		next[parent] += sizes[node];
	}
}

static void encode_node(struct encoder *self, uint32_t node)
{
	const struct sample_sum *sums = stack_table_sums(&self->stacks, node);
	size_t length = self->stacks.length;

	while (length && !sums[length - 1].samples && !sums[length - 1].weight)
		length--;
	fprintf(self->file, "[%" PRIu32 ",%" PRIu32, self->depths[node],
		name_index(self, self->stacks.nodes[node].frame));
	for (size_t i = 0; i < length; i++)
		fprintf(self->file, ",%" PRIu64 ",%" PRId64, sums[i].samples, sums[i].weight);
	fputc(']', self->file);
}

static void encode_nodes(struct encoder *self)
{
	size_t count = self->stacks.count - 1;

	for (size_t i = 0; i < count; i++) {
		start_item(self, LIST_NODES, i);
		encode_node(self, self->order[i]);
		place_number(self, self->stacks.nodes[self->order[i]].frame);
	}
	end_list(self, LIST_NODES, count);
	count = self->places.count ? count : 0;
	for (size_t i = 0; i < count; i++) {
		start_item(self, LIST_NODE_PLACES, i);
		fprintf(self->file, "%" PRIu32,
			place_number(self, self->stacks.nodes[self->order[i]].frame));
	}
	end_list(self, LIST_NODE_PLACES, count);
}

static void encode_correction(struct encoder *self, enum line_list list,
			      const struct stack_correction *at)
{
	struct stack_frame *frame = at->key.frame;

	if (list == LIST_CORRECTION_PLACES) {
		fprintf(self->file, "%" PRIu32, place_number(self, frame));
		return;
	}
	fprintf(self->file, "[%" PRIu32, name_index(self, at->key.command));
	if (list == LIST_CORRECTIONS) {
		fprintf(self->file, ",%" PRIu32, name_index(self, frame));
	} else {
		fprintf(self->file, ",%zu", text_number(self, frame->symbol));
		fprintf(self->file, ",%zu", text_number(self, frame->object));
	}
	for (size_t i = 0; i < self->stacks.length; i++)
		fprintf(self->file, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64,
			at->changes[i].own.samples, at->changes[i].own.weight,
			at->changes[i].inclusive.samples, at->changes[i].inclusive.weight);
	fputc(']', self->file);
}

static void encode_corrections(struct encoder *self, enum line_list list)
{
	size_t count = 0;

	for (const struct stack_correction *at = self->stacks.corrections; at; at = at->hh.next) {
		bool is_of_inlined = at->key.frame->inlined && !at->key.frame->outer;

		if (is_of_inlined != (list == LIST_INLINED_CORRECTIONS))
			continue;
		start_item(self, list, count++);
		encode_correction(self, list, at);
	}
	end_list(self, list, count);
}

static void encode_lines(struct encoder *self, const struct stack_frame *frame)
{
	if (frame->outer) {
		encode_lines(self, frame->outer);
		fprintf(self->file, ",%zu", text_number(self, frame->symbol));
	}
	fprintf(self->file, ",%zu,%u", text_number(self, frame->source.file), frame->source.line);
}

static void encode_places(struct encoder *self)
{
	for (size_t i = 0; i < self->places.count; i++) {
		const struct stack_frame *frame = self->places.items[i];

		start_item(self, LIST_PLACES, i);
		fprintf(self->file, "[%" PRIu32 ",%" PRId64,
			name_index(self, self->places.items[i]), (int64_t)frame->source.address);
		if (frame->outer || frame->source.file)
			encode_lines(self, frame);
		fputc(']', self->file);
	}
	end_list(self, LIST_PLACES, self->places.count);
}

static void encode_texts(struct encoder *self)
{
	for (const struct text_number *at = self->texts; at; at = at->hh.next) {
		start_item(self, LIST_TEXTS, at->number - 1);
		value_print(self->file, "", json_string(at->text), JSON_ENCODE_ANY);
	}
	end_list(self, LIST_TEXTS, HASH_COUNT(self->texts));
}

static void encode_names(struct encoder *self)
{
	size_t count = 0;

	for (size_t i = 0; i < self->names.count; i++) {
		const struct stack_frame *name = self->names.items[i];

		start_item(self, LIST_NAMES, i);
		value_print(self->file, "", json_pack("[s,s]", name->symbol, name->object), 0);
	}
	end_list(self, LIST_NAMES, self->names.count);
	for (size_t i = 0; i < self->names.count; i++) {
		const struct frame_source *source = &self->names.items[i]->source;
		enum unnamed_reason unnamed =
			stack_frame_function(self->names.items[i])->source.unnamed;

		if (!source->file && !unnamed)
			continue;
		start_item(self, LIST_FRAMES, count++);
		value_print(self->file, "",
			    json_pack("{s:I,s:s*,s:o*,s:s*,s:s*}", "name", (json_int_t)i, "file",
				      source->file, "line",
				      source->file ? json_integer(source->line) : NULL, "inlined",
				      source->inlined, "unnamed", unnamed_reasons[unnamed]),
			    0);
	}
	end_list(self, LIST_FRAMES, count);
}

static void encode_objects(const struct encoder *self, const struct profile *profile)
{
	for (size_t i = 0; i < profile->object_count; i++) {
		start_item(self, LIST_OBJECTS, i);
		value_print(
			self->file, "",
			json_pack("[s,s*]", profile->objects[i].path, profile->objects[i].build_id),
			0);
	}
	end_list(self, LIST_OBJECTS, profile->object_count);
}

/* Places imply lines. A reader that knows none would list every sample as having no line. */
static json_t *encode_figures(struct profile profile, bool has_places)
{
	/* These are written even if they are 0. */
	json_t *object = json_pack("{s:i,s:i,s:i}", "lead", 0, "rings", 0, "backoffs", 0);
	json_t *unread = profile.unread.count ? json_array() : NULL;

	profile.detail.lines = profile.by_line && !has_places;
	keys_encode(object, profile_figure_keys, &profile);
	for (size_t i = 0; i < profile.unread.count; i++)
		json_array_append_new(unread, json_string(profile.unread.notes[i]));
	key_put(object, "unread", unread);
	return object;
}

/* The root, and its name, are left out. */
void encode_profile(FILE *file, const struct profile *profile)
{
	struct stack_frames frames = { 0 };
	struct encoder self = { .file = file };

	stack_table_init(&self.stacks, &frames, profile_counts_length(profile->layout));
	self.stacks.node_max = SIZE_MAX;
	stack_table_add_profile(&self.stacks, profile_stacks(profile));
	order_nodes(&self);
	encode_nodes(&self);
	encode_corrections(&self, LIST_CORRECTIONS);
	if (self.stacks.line_corrections)
		encode_corrections(&self, LIST_CORRECTION_PLACES);
	encode_corrections(&self, LIST_INLINED_CORRECTIONS);
	encode_places(&self);
	encode_texts(&self);
	encode_names(&self);
	encode_objects(&self, profile);
	value_print(file, ",\"profile\":", encode_figures(*profile, self.places.count), 0);
	HASH_FREE(self.texts);
	free(self.names.items);
	free(self.places.items);
	free(self.order);
	free(self.depths);
	stack_table_free(&self.stacks);
}
