/* pprof's format: a Profile message of its profile.proto, compressed with gzip. */
#include <stdlib.h>
#include <string.h>

#include "output/protobuf.h"
#include "pmtop/base/hash.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/output/output.h"
#include "pmtop/view/profile/symbol.h"

/* The numbers of the fields, by message. */
enum {
	SAMPLE_TYPE = 1,
	SAMPLE,
	MAPPING,
	LOCATION,
	FUNCTION,
	STRING_TABLE,
	TIME = 9,
	DURATION,
	PERIOD_TYPE,
	PERIOD,
	DEFAULT_SAMPLE_TYPE = 14
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4
};

struct string {
	uint64_t index;
	bool has_mapping, has_lines; /* of an object's path */
	UT_hash_handle hh;
	char text[];
};

/* A function or a location that has been written, by the numbers that tell it from others. */
struct known {
	uint64_t id;
	UT_hash_handle hh;
	uint64_t key[];
};

struct encoder {
	const struct profile *profile, *stacks;
	struct message message;
	struct string *strings;
	struct known *functions, *locations;
	uint64_t *location_of; /* by node: that of a stack whose innermost frame it is; or 0 */
};

/* Returns whether it is new. Ids start at 1. */
static bool find_id(struct known **table, const uint64_t *key, size_t count, uint64_t *id)
{
	size_t size = count * sizeof(*key);
	struct known *known;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, *table, key, size, known);
	*id = known ? known->id : HASH_COUNT(*table) + 1;
	if (known)
		return false;
	known = xcalloc(1, sizeof(*known) + size);
	known->id = *id;
	memcpy(known->key, key, size);
	HASH_ADD_KEYPTR(hh, *table, known->key, size, known);
	return true;
}

static struct string *string_of(struct encoder *self, const char *text)
{
	struct string *string;

	HASH_FIND_STR(self->strings, text, string);
	if (!string) {
		string = xcalloc(1, sizeof(*string) + strlen(text) + 1);
		string->index = HASH_COUNT(self->strings);
		text_copy(string->text, strlen(text) + 1, text);
		HASH_ADD_KEYPTR(hh, self->strings, string->text, strlen(text), string);
		protobuf_bytes(&self->message, STRING_TABLE, text, strlen(text));
	}
	return string;
}

/* An event that could not be sampled has no values, as they would read as 0. */
static bool has_values(const struct profile *profile, size_t event)
{
	return reading_has_count(&profile->total->readings[profile->layout->events[event].slot]);
}

static void put_type(struct encoder *self, unsigned field, const char *name, const char *unit)
{
	struct message type = { 0 };

	protobuf_number(&type, VALUE_TYPE, string_of(self, name)->index);
	protobuf_number(&type, VALUE_UNIT, string_of(self, unit)->index);
	protobuf_message(&self->message, field, &type);
}

static void put_event_type(struct encoder *self, unsigned field, size_t event)
{
	const struct eventset *set = self->profile->layout->set;

	put_type(self, field, set->events[event].name,
		 self->profile->detail.off_cpu || generic_is_clock(set->events[event].spec)
			 ? "nanoseconds"
			 : "count");
}

/* The period can change, so this is its mean. What has no samples is left out of that. */
static uint64_t mean_period(const struct profile *profile, size_t event)
{
	size_t slot = profile->layout->events[event].slot;
	struct sample_sum all = { 0 };

	for (size_t node = 1; node < profile->node_count; node++)
		if (profile_node_self(profile, node)[slot].samples)
			sample_sum_add(&all, profile_node_self(profile, node)[slot]);
	return all.samples
		       ? add_capped(sample_sum_finish(all).weight, all.samples / 2) / all.samples
		       : 0;
}

static const char *build_id_of(const struct profile *profile, const char *object)
{
	const struct profile_object *found = profile_find_object(profile, object);

	return found && found->build_id ? found->build_id : "";
}

/*
 * An object's mapping has the index of its path, plus 1, as its id. One that spans all addresses
 * tells pprof that they are those of the file.
 */
static uint64_t mapping_of(struct encoder *self, const char *object)
{
	struct string *path = string_of(self, object);
	struct message mapping = { 0 };

	if (!path->has_mapping) {
		path->has_mapping = true;
		protobuf_number(&mapping, MAPPING_ID, path->index + 1);
		protobuf_number(&mapping, MAPPING_LIMIT, UINT64_MAX);
		protobuf_number(&mapping, MAPPING_FILE, path->index);
		protobuf_number(&mapping, MAPPING_BUILD_ID,
				string_of(self, build_id_of(self->profile, object))->index);
		protobuf_number(&mapping, MAPPING_HAS_FUNCTIONS, 1);
		protobuf_number(&mapping, MAPPING_HAS_FILES, path->has_lines);
		protobuf_number(&mapping, MAPPING_HAS_LINES, path->has_lines);
		protobuf_number(&mapping, MAPPING_HAS_INLINED,
				path->has_lines && !self->profile->detail.no_inline);
		protobuf_message(&self->message, MAPPING, &mapping);
	}
	return path->index + 1;
}

/* pprof takes the first mapping for the program. */
static void put_first_mapping(struct encoder *self)
{
	const struct profile *profile = self->profile;

	for (size_t i = 0; i < self->stacks->name_count; i++)
		if (self->stacks->sources[i].file)
			string_of(self, self->stacks->names[i].object)->has_lines = true;
	for (size_t i = 0; i < profile->count; i++) {
		const char *object = profile->functions[i].object;

		if (*object == '/' && !symbol_object_is_library(object)) {
			mapping_of(self, object);
			return;
		}
	}
}

static void put_line(struct encoder *self, struct message *location, const char *function,
		     const char *file, unsigned line)
{
	uint64_t key[] = { string_of(self, function)->index, 0 }, id;
	struct message item = { 0 };

	key[1] = string_of(self, file ? file : "")->index;
	if (find_id(&self->functions, key, ARRAY_SIZE(key), &id)) {
		protobuf_number(&item, FUNCTION_ID, id);
		protobuf_number(&item, FUNCTION_NAME, key[0]);
		protobuf_number(&item, FUNCTION_FILE, key[1]);
		protobuf_message(&self->message, FUNCTION, &item);
	}
	protobuf_number(&item, LINE_FUNCTION, id);
	protobuf_number(&item, LINE_NUMBER, file ? line : 0);
	protobuf_message(location, LOCATION_LINE, &item);
}

/* The names are those of one address, from the innermost to the real function. */
static void put_location(struct encoder *self, uint64_t id, const uint64_t *names, size_t count)
{
	const struct profile *stacks = self->stacks;
	const char *object = stacks->names[names[0]].object;
	struct message location = { 0 };
	char label[SYMBOL_TEXT];

	protobuf_number(&location, LOCATION_ID, id);
	if (*object)
		protobuf_number(&location, LOCATION_MAPPING, mapping_of(self, object));
	protobuf_number(&location, LOCATION_ADDRESS, stacks->sources[names[0]].address);
	for (size_t i = 0; i < count; i++) {
		const struct frame_source *source = &stacks->sources[names[i]];

		put_line(self, &location, symbol_label(&stacks->names[names[i]], label),
			 source->file, source->line);
	}
	protobuf_message(&self->message, LOCATION, &location);
}

static uint32_t real_frame(const struct profile *stacks, uint32_t node)
{
	while (stacks->nodes[node].depth > 2 && profile_node_name(stacks, node)->inlined)
		node = stacks->nodes[node].parent;
	return node;
}

static uint64_t location_of(struct encoder *self, uint32_t innermost)
{
	const struct profile_node *nodes = self->stacks->nodes;
	uint64_t *id = &self->location_of[innermost];

	if (*id)
		return *id;

	size_t count =
		nodes[innermost].depth - nodes[real_frame(self->stacks, innermost)].depth + 1;
	AUTO_FREE uint64_t *names = xcalloc(count, sizeof(*names));

	for (size_t i = 0, node = innermost; i < count; i++, node = nodes[node].parent)
		names[i] = nodes[node].name;
	if (find_id(&self->locations, names, count, id))
		put_location(self, *id, names, count);
	return *id;
}

/* The command is a label, and is a frame only of a sample that has no other. */
static void put_sample(struct encoder *self, uint32_t leaf, size_t counted_event)
{
	const struct profile *stacks = self->stacks;
	const struct layout *layout = stacks->layout;
	const struct sample_sum *sums = profile_node_self(stacks, leaf);
	struct message sample = { 0 }, list = { 0 };
	uint32_t node = leaf;

	do {
		protobuf_varint(&list, location_of(self, node));
		if (stacks->nodes[node].depth > 1)
			node = stacks->nodes[real_frame(stacks, node)].parent;
	} while (stacks->nodes[node].depth > 1);
	protobuf_message(&sample, SAMPLE_LOCATION, &list);
	protobuf_varint(&list, sums[layout->events[counted_event].slot].samples);
	for (size_t event = 0; event < layout->set->event_count; event++)
		if (has_values(self->profile, event))
			protobuf_varint(&list,
					sample_sum_finish(sums[layout->events[event].slot]).weight);
	protobuf_message(&sample, SAMPLE_VALUE, &list);
	protobuf_number(&list, LABEL_KEY, string_of(self, "command")->index);
	protobuf_number(&list, LABEL_TEXT,
			string_of(self, profile_node_name(stacks, node)->symbol)->index);
	protobuf_message(&sample, SAMPLE_LABEL, &list);
	protobuf_message(&self->message, SAMPLE, &sample);
}

static bool has_sums(const struct profile *profile, size_t node)
{
	for (size_t slot = 0; slot < profile->layout->slot_count; slot++)
		if (profile_node_self(profile, node)[slot].samples ||
		    profile_node_self(profile, node)[slot].weight > 0)
			return true;
	return false;
}

static void write_profile(struct output *output, const struct profile *profile,
			  const struct profile_print *print)
{
	const struct eventset *set = profile->layout->set;
	const struct profile *stacks = profile_stacks(profile);
	size_t chosen = function_list_event(profile, &print->order);
	struct encoder self = { profile, stacks,
				.location_of = xcalloc(stacks->node_count, sizeof(uint64_t)) };

	string_of(&self, "");
	put_type(&self, SAMPLE_TYPE, "samples", "count");
	for (size_t event = 0; event < set->event_count; event++)
		if (has_values(profile, event))
			put_event_type(&self, SAMPLE_TYPE, event);
	if (has_values(profile, chosen)) {
		protobuf_number(&self.message, DEFAULT_SAMPLE_TYPE,
				string_of(&self, set->events[chosen].name)->index);
		put_event_type(&self, PERIOD_TYPE, chosen);
		protobuf_number(&self.message, PERIOD, mean_period(profile, chosen));
	}
	protobuf_number(&self.message, TIME, print->start_ns);
	protobuf_number(&self.message, DURATION, profile->span_ns);
	put_first_mapping(&self);
	for (uint32_t node = 1; node < stacks->node_count; node++)
		if (has_sums(stacks, node))
			put_sample(&self, node, chosen);
	protobuf_write_gzip(output->file, &self.message);
	free(self.message.bytes);
	free(self.location_of);
	HASH_FREE(self.strings);
	HASH_FREE(self.functions);
	HASH_FREE(self.locations);
}

const struct format format_pprof = {
	.name = "pprof", .for_programs = true, .is_binary = true, .profile = write_profile
};
