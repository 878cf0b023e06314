/* Reads the profile of a line. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/stack_report.h"
#include "sources/recording/profile_keys.h"

#define DEPTH_MAX (STACK_DEPTH_MAX + 8)
#define INLINED_DEPTH_MAX 256
#define OBJECTS_MAX 16384
#define NODES_MAX ((size_t)1 << 18)
#define COPIES_OF_A_NODE 6 /* that are in memory while a profile is being made */

/* The place of each node, or of each correction, as its number in `places`; 0 for none. */
struct place_numbers {
	uint32_t *items;
	size_t count, taken;
};

struct decoder {
	struct stack_frames table;
	struct stack_frame **names;
	size_t name_count;
	struct stack_frame **texts, **places; /* a text is the symbol of its frame */
	size_t text_count, place_count;
	struct place_numbers node_places, correction_places;
	struct profile *profile;
	struct stack_table stacks;
	const struct layout *layout;
	size_t recorded_slots;	       /* a metric that is added in a replay may bring more */
	uint32_t stack[DEPTH_MAX + 1]; /* the last node and its callers, by depth */
	size_t depth;
	size_t memory_left;
};

static bool reserve(struct decoder *self, size_t size)
{
	bool fits = size <= self->memory_left;

	self->memory_left -= fits ? size : 0;
	return fits;
}

static bool decode_name(void *context, const json_t *item)
{
	struct decoder *self = context;
	const char *symbol = json_string_value(json_array_get(item, 0)),
		   *object = json_string_value(json_array_get(item, 1));

	if (!symbol || !object ||
	    !reserve(self, 2 * (sizeof(struct stack_frame) + strlen(symbol) + strlen(object))))
		return false;
	APPEND(self->names, self->name_count, stack_frame_intern(&self->table, symbol, object));
	return true;
}

static bool decode_frame_source(void *context, const json_t *item)
{
	struct decoder *self = context;
	const char *file = NULL, *inlined = "", *unnamed = "";
	json_int_t name, line = 0;

	if (json_unpack((json_t *)item, "{s:I,s?s,s?I,s?s,s?s}", "name", &name, "file", &file,
			"line", &line, "inlined", &inlined, "unnamed", &unnamed) ||
	    (uint64_t)name >= self->name_count || self->names[name]->function ||
	    (file && (line <= 0 || line > UINT_MAX)))
		return false;

	struct stack_frame *function = self->names[name];
	struct frame_source source = { .file = (char *)file,
				       .inlined = (char *)inlined,
				       .line = (unsigned)line,
				       .unnamed = UNNAMED_COUNT };

	if (file && !reserve(self, 2 * (sizeof(*function) + strlen(function->symbol) +
					strlen(function->object) + strlen(file) + strlen(inlined))))
		return false;
	while (--source.unnamed && !text_equal(unnamed, unnamed_reasons[source.unnamed]))
		continue;
	self->names[name] = stack_frame_at(function, &source);
	stack_frame_unref(function);
	return true;
}

static struct stack_frame *name_at(const struct decoder *self, const json_t *index)
{
	return json_value_is_count(index) && json_value_count(index) < self->name_count
		       ? self->names[json_value_count(index)]
		       : NULL;
}

static bool decode_text(void *context, const json_t *item)
{
	struct decoder *self = context;
	const char *text = json_string_value(item);

	if (!text || !reserve(self, 2 * (sizeof(struct stack_frame) + strlen(text))))
		return false;
	APPEND(self->texts, self->text_count, stack_frame_intern(&self->table, text, ""));
	return true;
}

/* The number 0 gives NULL. */
static bool text_at(const struct decoder *self, const json_t *number, char **text)
{
	if (!json_value_is_count(number) || json_value_count(number) > self->text_count)
		return false;
	*text = json_value_count(number) ? self->texts[json_value_count(number) - 1]->text : NULL;
	return true;
}

/* FILE, LINE */
static bool decode_source_line(const struct decoder *self, const json_t *item, size_t first,
			       struct frame_source *source)
{
	const json_t *line = json_array_get(item, first + 1);

	source->line = (unsigned)json_value_count(line);
	return text_at(self, json_array_get(item, first), &source->file) &&
	       json_value_is_count(line) && json_value_count(line) <= UINT_MAX &&
	       (source->line || !source->file);
}

static bool reserve_frame(struct decoder *self, const char *symbol, const char *object)
{
	return reserve(self,
		       4 * sizeof(struct stack_frame) + 2 * (strlen(symbol) + strlen(object)));
}

/* [NAME, ADDRESS, FILE, LINE, FUNCTION, FILE, LINE, ...], from the real function inwards */
static bool decode_place(void *context, const json_t *item)
{
	struct decoder *self = context;
	struct stack_frame *frame = name_at(self, json_array_get(item, 0));
	const json_t *address = json_array_get(item, 1);
	struct frame_source source = { .address = (uint64_t)json_integer_value(address) };
	size_t size = json_array_size(item);

	if (!frame || frame->function || !*frame->object || !json_is_integer(address) ||
	    size > 4 + 3 * INLINED_DEPTH_MAX || !reserve_frame(self, "", "") ||
	    (size > 2 && !decode_source_line(self, item, 2, &source)))
		return false;
	APPEND(self->places, self->place_count, stack_frame_at(frame, &source));
	for (size_t i = 4; i < size; i += 3) {
		struct stack_frame *outer = self->places[self->place_count - 1];

		if (!text_at(self, json_array_get(item, i), &source.inlined) || !source.inlined ||
		    !decode_source_line(self, item, i + 1, &source) ||
		    !reserve_frame(self, source.inlined, frame->object))
			return false;
		self->places[self->place_count - 1] = stack_frame_inside(outer, &source);
		stack_frame_unref(outer);
	}
	return true;
}

static bool add_place_number(struct decoder *self, struct place_numbers *numbers,
			     const json_t *item)
{
	if (!json_value_is_count(item) || json_value_count(item) > self->place_count ||
	    !reserve(self, 2 * sizeof(*numbers->items)))
		return false;
	APPEND(numbers->items, numbers->count, (uint32_t)json_value_count(item));
	return true;
}

static bool decode_node_place(void *context, const json_t *item)
{
	return add_place_number(context, &((struct decoder *)context)->node_places, item);
}

static bool decode_correction_place(void *context, const json_t *item)
{
	return add_place_number(context, &((struct decoder *)context)->correction_places, item);
}

/* The frame of the next node or correction; or NULL. The name wins if an edit has parted the two.
 */
static struct stack_frame *take_frame(const struct decoder *self, struct place_numbers *numbers,
				      const json_t *index)
{
	struct stack_frame *name = name_at(self, index);
	uint32_t number = numbers->taken < numbers->count ? numbers->items[numbers->taken++] : 0;

	return number && stack_frame_real(self->places[number - 1]) == name
		       ? self->places[number - 1]
		       : name;
}

/* The sums of a node, or those of one for each inlined function. */
static bool reserve_nodes(struct decoder *self, const struct stack_frame *frame)
{
	size_t size = COPIES_OF_A_NODE * self->stacks.length * sizeof(struct sample_sum);

	for (; frame; frame = frame->outer)
		if (!reserve(self, size))
			return false;
	return true;
}

static bool decode_sum(const json_t *samples, const json_t *weight, struct sample_sum *sum)
{
	double real = json_number_value(weight);

	if (!json_value_is_count(samples) || !json_is_number(weight) ||
	    (json_is_real(weight) && fabs(real) >= 0x1p63))
		return false;
	sample_sum_add(sum,
		       (struct sample_sum){ json_value_count(samples),
					    json_is_integer(weight) ? json_integer_value(weight)
								    : llround(real) });
	return true;
}

static size_t recorded_length(const struct decoder *self)
{
	return self->recorded_slots * (1 + self->layout->core_count);
}

static size_t index_now(const struct decoder *self, size_t recorded)
{
	return recorded < self->recorded_slots
		       ? recorded
		       : recorded - self->recorded_slots + self->layout->slot_count;
}

/* [DEPTH, NAME, SAMPLES, WEIGHT, ...] */
static bool decode_node(void *context, const json_t *item)
{
	struct decoder *self = context;
	uint64_t depth = json_value_count(json_array_get(item, 0));
	struct stack_frame *frame = take_frame(self, &self->node_places, json_array_get(item, 1));
	size_t pairs = json_array_size(item) / 2 - 1;

	if (!depth || depth > MIN(self->depth + 1, DEPTH_MAX) || !frame ||
	    json_array_size(item) % 2 || pairs > recorded_length(self) ||
	    self->stacks.count == NODES_MAX || !reserve_nodes(self, frame))
		return false;
	self->depth = (size_t)depth;
	self->stack[depth] = stack_table_child(&self->stacks, self->stack[depth - 1], frame);

	struct sample_sum *sums = stack_table_sums(&self->stacks, self->stack[depth]);

	for (size_t i = 0; i < pairs; i++)
		if (!decode_sum(json_array_get(item, 2 + 2 * i), json_array_get(item, 3 + 2 * i),
				&sums[index_now(self, i)]))
			return false;
	return true;
}

static bool decode_change(const json_t *item, size_t first, struct sample_change *change)
{
	const json_t *samples = json_array_get(item, first),
		     *weight = json_array_get(item, first + 1);

	*change = (struct sample_change){ json_integer_value(samples), json_integer_value(weight) };
	return json_is_integer(samples) && json_is_integer(weight);
}

/* [COMMAND, ..., OWN SAMPLES, OWN WEIGHT, INCLUSIVE SAMPLES, INCLUSIVE WEIGHT, ...] */
static bool decode_changes(struct decoder *self, const json_t *item, size_t first,
			   struct stack_frame *frame)
{
	struct stack_frame *command = name_at(self, json_array_get(item, 0));
	AUTO_FREE struct sample_correction *changes =
		xcalloc(self->stacks.length, sizeof(*changes));
	bool good = command && frame &&
		    json_array_size(item) == first + 4 * recorded_length(self) &&
		    reserve(self, COPIES_OF_A_NODE * self->stacks.length * sizeof(*changes));

	for (size_t i = 0; good && i < recorded_length(self); i++)
		good = decode_change(item, first + 4 * i, &changes[index_now(self, i)].own) &&
		       decode_change(item, first + 2 + 4 * i,
				     &changes[index_now(self, i)].inclusive);
	if (good)
		stack_table_correct(&self->stacks, command, frame, changes);
	return good;
}

/* [COMMAND, NAME, ...] */
static bool decode_correction(void *context, const json_t *item)
{
	struct decoder *self = context;

	return decode_changes(self, item, 2,
			      take_frame(self, &self->correction_places, json_array_get(item, 1)));
}

/* [COMMAND, SYMBOL, OBJECT, ...] */
static bool decode_inlined_correction(void *context, const json_t *item)
{
	struct decoder *self = context;
	char *symbol, *object;

	if (!text_at(self, json_array_get(item, 1), &symbol) ||
	    !text_at(self, json_array_get(item, 2), &object) || !symbol || !object ||
	    !reserve_frame(self, symbol, object))
		return false;

	struct stack_frame *frame = stack_frame_intern_inlined(&self->table, symbol, object);
	bool good = decode_changes(self, item, 3, frame);

	stack_frame_unref(frame);
	return good;
}

/* [PATH, BUILD ID] */
static bool decode_object(void *context, const json_t *item)
{
	struct decoder *self = context;
	AUTO_FREE char *path = xstrdup(json_string_value(json_array_get(item, 0)));
	const char *id = json_string_value(json_array_get(item, 1));

	if (!path || (id && id[strspn(id, "0123456789abcdef")]) ||
	    !reserve_frame(self, path, id ? id : ""))
		return false;
	if (self->profile->object_count < OBJECTS_MAX)
		profile_add_object(self->profile, text_clean(path), id);
	return true;
}

static void free_frames(struct stack_frame **frames, size_t count)
{
	while (count)
		stack_frame_unref(frames[--count]);
	free(frames);
}

static const char *decode_figures(const json_t *json, struct profile *profile)
{
	const char *wrong = keys_decode(json, profile_figure_keys, profile);
	const json_t *unread = json_object_get(json, "unread");

	for (size_t i = 0; json_is_string(json_array_get(unread, i)); i++)
		unread_files_add(&profile->unread, json_string_value(json_array_get(unread, i)));
	return wrong || profile->lead < profile->layout->set->event_count ? wrong : "lead";
}

const char *decode_profile(const struct parsed_line *line, struct frame *frame, size_t memory_max)
{
	static const struct {
		enum line_list list;
		bool (*decode)(void *context, const json_t *item);
		bool required;
	} lists[] = { { LIST_NAMES, decode_name, true },
		      { LIST_FRAMES, decode_frame_source, false },
		      { LIST_TEXTS, decode_text, false },
		      { LIST_PLACES, decode_place, false },
		      { LIST_NODE_PLACES, decode_node_place, false },
		      { LIST_CORRECTION_PLACES, decode_correction_place, false },
		      { LIST_NODES, decode_node, true },
		      { LIST_CORRECTIONS, decode_correction, false },
		      { LIST_INLINED_CORRECTIONS, decode_inlined_correction, false },
		      { LIST_OBJECTS, decode_object, false } };
	struct decoder self = { .layout = frame->layout,
				.memory_left = memory_max,
				.recorded_slots = head_slot_count(line->head) };

	frame->kind = FRAME_PROFILE;
	frame->profile = self.profile = xcalloc(1, sizeof(*frame->profile));
	*frame->profile = (struct profile){ .layout = layout_ref(frame->layout),
					    .detail.stacks = true,
					    .span_ns = frame->span_ns,
					    .exit_status = -1,
					    .total = row_ref(frame->total) };
	stack_table_init(&self.stacks, &self.table, profile_counts_length(frame->layout));

	const char *wrong = decode_figures(json_object_get(line->head, "profile"), frame->profile);

	frame->profile->detail.lines |= line->lists[LIST_PLACES].start != NULL;
	/* With lines, the tree is made twice. */
	self.memory_left /= frame->profile->detail.lines ? 2 : 1;
	for (size_t i = 0; !wrong && i < ARRAY_SIZE(lists); i++) {
		struct json_text text = line->lists[lists[i].list];

		if (text.start ? !json_split_each(text, lists[i].decode, &self) : lists[i].required)
			wrong = list_keys[lists[i].list];
	}
	if (!wrong)
		stack_report(&self.stacks, frame->profile,
			     frame->profile->detail.lines ? EVERY_OBJECT : "");
	stack_table_free(&self.stacks);
	free_frames(self.names, self.name_count);
	free_frames(self.texts, self.text_count);
	free_frames(self.places, self.place_count);
	free(self.node_places.items);
	free(self.correction_places.items);
	return wrong;
}
