/* The profile in a line of a recording. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/stack_report.h"
#include "sources/recording/codec.h"

#define DEPTH_MAX (STACK_DEPTH_MAX + 8)
#define NODES_MAX ((size_t)1 << 18)
#define COPIES_OF_A_NODE 6 /* that are in memory while a profile is being made */

static const struct key figure_keys[] = {
	KEY("lead", AS_COUNT, profile, lead),
	KEY("rings", AS_COUNT, profile, rings),
	KEY("backoffs", AS_COUNT, profile, backoffs),
	KEY("raced", AS_FLAG, profile, raced),
	KEY("ended", AS_FLAG, profile, ended),
	KEY("off_cpu", AS_FLAG, profile, detail.off_cpu),
	KEY("lines", AS_FLAG, profile, detail.lines),
	KEY("cpu_ns", AS_COUNT, profile, cpu_ns),
	KEY("target_ns", AS_COUNT, profile, target_ns),
	KEY("sampled_ns", AS_COUNT, profile, sampled_ns),
	KEY("children_ns", AS_COUNT, profile, children_ns),
	KEY("lost", AS_COUNT, profile, lost),
	KEY("throttled", AS_COUNT, profile, throttled),
	KEY("frequency", AS_COUNT, profile, rate.frequency),
	KEY("period", AS_COUNT, profile, rate.period),
	{ 0 },
};

static const char *const unnamed_reasons[UNNAMED_COUNT] = {
	[UNNAMED_UNMAPPED] = "unmapped",   [UNNAMED_UNOPENED] = "unopened",
	[UNNAMED_NO_SYMBOL] = "no symbol", [UNNAMED_NOT_IN_JIT_MAP] = "not in JIT map",
	[UNNAMED_GUEST] = "guest",
};

static json_t *encode_figures(struct profile profile)
{
	/* These are written even if they are 0. */
	json_t *object = json_pack("{s:i,s:i,s:i}", "lead", 0, "rings", 0, "backoffs", 0);
	json_t *unread = profile.unread.count ? json_array() : NULL;

	profile.detail.lines = profile.by_line;
	keys_encode(object, figure_keys, &profile);
	for (size_t i = 0; i < profile.unread.count; i++)
		json_array_append_new(unread, json_string(profile.unread.notes[i]));
	key_put(object, "unread", unread);
	return object;
}

static void encode_node(FILE *file, const struct profile *profile, size_t node)
{
	const struct sample_sum *sums = profile_node_self(profile, node);
	size_t length = profile_counts_length(profile->layout);

	while (length && !sums[length - 1].samples && !sums[length - 1].weight)
		length--;
	fprintf(file, "%s[%" PRIu32 ",%" PRIu32, node > 1 ? "," : "", profile->nodes[node].depth,
		profile->nodes[node].name - 1);
	for (size_t i = 0; i < length; i++)
		fprintf(file, ",%" PRIu64 ",%" PRId64, sums[i].samples, sums[i].weight);
	fputc(']', file);
}

static void encode_corrections(FILE *file, const struct profile *profile)
{
	fputs(",\"corrections\":[", file);
	for (size_t n = 0; n < profile->correction_count; n++) {
		const struct profile_correction *at = &profile->corrections[n];

		fprintf(file, "%s[%" PRIu32 ",%" PRIu32, n ? "," : "", at->command - 1,
			at->name - 1);
		for (size_t i = 0; i < profile_counts_length(profile->layout); i++)
			fprintf(file, ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64,
				at->changes[i].own.samples, at->changes[i].own.weight,
				at->changes[i].inclusive.samples, at->changes[i].inclusive.weight);
		fputc(']', file);
	}
	fputc(']', file);
}

static void encode_frames(FILE *file, const struct profile *profile)
{
	bool any = false;

	for (size_t i = 1; i < profile->name_count; i++) {
		const struct frame_source *source = &profile->sources[i];

		if (!source->file && !source->unnamed)
			continue;

		json_t *frame = json_pack(
			"{s:I,s:s*,s:o*,s:s*,s:s*}", "name", (json_int_t)i - 1, "file",
			source->file, "line", source->file ? json_integer(source->line) : NULL,
			"inlined", source->inlined, "unnamed", unnamed_reasons[source->unnamed]);

		value_print(file, any ? "," : ",\"frames\":[", frame, 0);
		any = true;
	}
	fputs(any ? "]" : "", file);
}

/* The root, and its name, are left out. */
void encode_profile(FILE *file, const struct profile *profile)
{
	value_print(file, ",\"profile\":", encode_figures(*profile), 0);
	profile = profile_stacks(profile);
	fputs(",\"names\":[", file);
	for (size_t i = 1; i < profile->name_count; i++)
		value_print(file, i > 1 ? "," : "",
			    json_pack("[s,s]", profile->names[i].symbol, profile->names[i].object),
			    0);
	fputs("],\"nodes\":[", file);
	for (size_t node = 1; node < profile->node_count; node++)
		encode_node(file, profile, node);
	fputc(']', file);
	encode_frames(file, profile);
	if (profile->correction_count)
		encode_corrections(file, profile);
}

struct decoder {
	struct stack_frames table;
	struct stack_frame **names;
	size_t name_count;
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
	uint64_t depth = json_value_count(json_array_get(item, 0)),
		 name = json_value_count(json_array_get(item, 1));
	size_t pairs = json_array_size(item) / 2 - 1;

	if (!depth || depth > MIN(self->depth + 1, DEPTH_MAX) ||
	    !json_value_is_count(json_array_get(item, 1)) || name >= self->name_count ||
	    json_array_size(item) % 2 || pairs > recorded_length(self) ||
	    self->stacks.count == NODES_MAX ||
	    !reserve(self, COPIES_OF_A_NODE * self->stacks.length * sizeof(struct sample_sum)))
		return false;
	self->depth = (size_t)depth;
	self->stack[depth] =
		stack_table_child(&self->stacks, self->stack[depth - 1], self->names[name]);

	struct sample_sum *sums = stack_table_sums(&self->stacks, self->stack[depth]);

	for (size_t i = 0; i < pairs; i++)
		if (!decode_sum(json_array_get(item, 2 + 2 * i), json_array_get(item, 3 + 2 * i),
				&sums[index_now(self, i)]))
			return false;
	return true;
}

static struct stack_frame *name_at(const struct decoder *self, const json_t *index)
{
	return json_value_is_count(index) && json_value_count(index) < self->name_count
		       ? self->names[json_value_count(index)]
		       : NULL;
}

static bool decode_change(const json_t *item, size_t first, struct sample_change *change)
{
	const json_t *samples = json_array_get(item, first),
		     *weight = json_array_get(item, first + 1);

	*change = (struct sample_change){ json_integer_value(samples), json_integer_value(weight) };
	return json_is_integer(samples) && json_is_integer(weight);
}

/* [COMMAND, NAME, OWN SAMPLES, OWN WEIGHT, INCLUSIVE SAMPLES, INCLUSIVE WEIGHT, ...] */
static bool decode_correction(void *context, const json_t *item)
{
	struct decoder *self = context;
	struct stack_frame *command = name_at(self, json_array_get(item, 0)),
			   *name = name_at(self, json_array_get(item, 1));
	AUTO_FREE struct sample_correction *changes =
		xcalloc(self->stacks.length, sizeof(*changes));
	bool good = command && name && json_array_size(item) == 2 + 4 * recorded_length(self) &&
		    reserve(self, COPIES_OF_A_NODE * self->stacks.length * sizeof(*changes));

	for (size_t i = 0; good && i < recorded_length(self); i++)
		good = decode_change(item, 2 + 4 * i, &changes[index_now(self, i)].own) &&
		       decode_change(item, 4 + 4 * i, &changes[index_now(self, i)].inclusive);
	if (good)
		stack_table_correct(&self->stacks, command, name, changes);
	return good;
}

static const char *decode_figures(const json_t *json, struct profile *profile)
{
	const char *wrong = keys_decode(json, figure_keys, profile);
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
		      { LIST_NODES, decode_node, true },
		      { LIST_CORRECTIONS, decode_correction, false } };
	struct decoder self = { .layout = frame->layout,
				.memory_left = memory_max,
				.recorded_slots = head_slot_count(line->head) };

	frame->kind = FRAME_PROFILE;
	frame->profile = xcalloc(1, sizeof(*frame->profile));
	*frame->profile = (struct profile){ .layout = layout_ref(frame->layout),
					    .detail.stacks = true,
					    .span_ns = frame->span_ns,
					    .exit_status = -1,
					    .total = row_ref(frame->total) };
	stack_table_init(&self.stacks, &self.table, profile_counts_length(frame->layout));

	const char *wrong = decode_figures(json_object_get(line->head, "profile"), frame->profile);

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
	for (size_t i = 0; i < self.name_count; i++)
		stack_frame_unref(self.names[i]);
	free(self.names);
	return wrong;
}
