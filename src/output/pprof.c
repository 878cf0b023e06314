/* pprof's format: a Profile message of its profile.proto, compressed with gzip. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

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
	DURATION = 10,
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
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME
};

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2
};

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

struct message {
	unsigned char *bytes;
	size_t size;
};

static void put_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		APPEND(message->bytes, message->size, (unsigned char)(value | 0x80));
	APPEND(message->bytes, message->size, (unsigned char)value);
}

static void put_number(struct message *message, unsigned field, uint64_t value)
{
	put_varint(message, field << 3 | WIRE_NUMBER);
	put_varint(message, value);
}

static void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, size);
	for (size_t i = 0; i < size; i++)
		APPEND(message->bytes, message->size, ((const unsigned char *)bytes)[i]);
}

/* Empties the inner one. */
static void put_message(struct message *message, unsigned field, struct message *inner)
{
	put_bytes(message, field, inner->bytes, inner->size);
	free(inner->bytes);
	*inner = (struct message){ 0 };
}

struct string {
	uint64_t index;
	bool has_mapping;
	UT_hash_handle hh;
	char text[];
};

struct encoder {
	const struct profile *profile;
	struct message message;
	struct string *strings;
};

static struct string *string_of(struct encoder *self, const char *text)
{
	struct string *string;

	HASH_FIND_STR(self->strings, text, string);
	if (!string) {
		string = xcalloc(1, sizeof(*string) + strlen(text) + 1);
		string->index = HASH_COUNT(self->strings);
		text_copy(string->text, strlen(text) + 1, text);
		HASH_ADD_KEYPTR(hh, self->strings, string->text, strlen(text), string);
		put_bytes(&self->message, STRING_TABLE, text, strlen(text));
	}
	return string;
}

/* An event that could not be sampled has no values, as they would read as 0. */
static bool has_values(const struct profile *profile, size_t event)
{
	return reading_has_count(&profile->total->readings[profile->layout->events[event].slot]);
}

static void put_sample_type(struct encoder *self, const char *name, const char *unit)
{
	struct message type = { 0 };

	put_number(&type, VALUE_TYPE, string_of(self, name)->index);
	put_number(&type, VALUE_UNIT, string_of(self, unit)->index);
	put_message(&self->message, SAMPLE_TYPE, &type);
}

/* An object's mapping has the index of its path, plus 1, as its id. */
static uint64_t mapping_of(struct encoder *self, const char *object)
{
	struct string *path = string_of(self, object);
	struct message mapping = { 0 };

	if (!path->has_mapping) {
		path->has_mapping = true;
		put_number(&mapping, MAPPING_ID, path->index + 1);
		put_number(&mapping, MAPPING_FILE, path->index);
		put_number(&mapping, MAPPING_HAS_FUNCTIONS, 1);
		put_message(&self->message, MAPPING, &mapping);
	}
	return path->index + 1;
}

/* Each name is one function and one location, which both have its index as their id. */
static void put_name(struct encoder *self, uint64_t id)
{
	const struct profile_name *name = &self->profile->names[id];
	struct message item = { 0 }, line = { 0 };
	char label[SYMBOL_TEXT];

	put_number(&item, FUNCTION_ID, id);
	put_number(&item, FUNCTION_NAME, string_of(self, symbol_label(name, label))->index);
	put_message(&self->message, FUNCTION, &item);
	put_number(&item, LOCATION_ID, id);
	if (*name->object)
		put_number(&item, LOCATION_MAPPING, mapping_of(self, name->object));
	put_number(&line, LINE_FUNCTION, id);
	put_message(&item, LOCATION_LINE, &line);
	put_message(&self->message, LOCATION, &item);
}

/* The command is a label, and is a frame only of a sample that has no other. */
static void put_sample(struct encoder *self, uint32_t leaf, size_t counted_event)
{
	const struct profile *profile = self->profile;
	const struct layout *layout = profile->layout;
	const struct sample_sum *sums = profile_node_self(profile, leaf);
	struct message sample = { 0 }, list = { 0 };
	uint32_t node = leaf;

	do {
		put_varint(&list, profile->nodes[node].name);
		node = profile->nodes[node].depth > 1 ? profile->nodes[node].parent : node;
	} while (profile->nodes[node].depth > 1);
	put_message(&sample, SAMPLE_LOCATION, &list);
	put_varint(&list, sums[layout->events[counted_event].slot].samples);
	for (size_t event = 0; event < layout->set->event_count; event++)
		if (has_values(profile, event))
			put_varint(&list,
				   sample_sum_finish(sums[layout->events[event].slot]).weight);
	put_message(&sample, SAMPLE_VALUE, &list);
	put_number(&list, LABEL_KEY, string_of(self, "command")->index);
	put_number(&list, LABEL_TEXT,
		   string_of(self, profile_node_name(profile, node)->symbol)->index);
	put_message(&sample, SAMPLE_LABEL, &list);
	put_message(&self->message, SAMPLE, &sample);
}

static bool has_sums(const struct profile *profile, size_t node)
{
	for (size_t slot = 0; slot < profile->layout->slot_count; slot++)
		if (profile_node_self(profile, node)[slot].samples ||
		    profile_node_self(profile, node)[slot].weight > 0)
			return true;
	return false;
}

static void write_compressed(FILE *file, const struct message *message)
{
	z_stream stream = { .next_in = message->bytes, .avail_in = (uInt)message->size };
	unsigned char bytes[16384];
	int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	/* It fails only for lack of memory, which ends pmtop everywhere else too. */
	if (result != Z_OK)
		abort();
	while (result == Z_OK) {
		stream.next_out = bytes;
		stream.avail_out = sizeof(bytes);
		result = deflate(&stream, Z_FINISH);
		fwrite(bytes, 1, sizeof(bytes) - stream.avail_out, file);
	}
	deflateEnd(&stream);
}

static void write_profile(struct output *output, const struct profile *profile,
			  const struct function_order *order)
{
	const struct eventset *set = profile->layout->set;
	size_t chosen = function_list_event(profile, order);
	struct encoder self = { .profile = profile };

	string_of(&self, "");
	put_sample_type(&self, "samples", "count");
	for (size_t event = 0; event < set->event_count; event++)
		if (has_values(profile, event))
			put_sample_type(&self, set->events[event].name,
					profile->detail.off_cpu ||
							generic_is_clock(set->events[event].spec)
						? "nanoseconds"
						: "count");
	if (has_values(profile, chosen))
		put_number(&self.message, DEFAULT_SAMPLE_TYPE,
			   string_of(&self, set->events[chosen].name)->index);
	put_number(&self.message, DURATION, profile->span_ns);
	/* pprof takes the first mapping for the program. */
	if (profile->count && *profile->functions[0].object == '/')
		mapping_of(&self, profile->functions[0].object);
	for (size_t name = 1; name < profile->name_count; name++)
		put_name(&self, name);
	for (uint32_t node = 1; node < profile->node_count; node++)
		if (has_sums(profile, node))
			put_sample(&self, node, chosen);
	write_compressed(output->file, &self.message);
	free(self.message.bytes);
	HASH_FREE(self.strings);
}

const struct format format_pprof = {
	.name = "pprof", .for_programs = true, .is_binary = true, .profile = write_profile
};
