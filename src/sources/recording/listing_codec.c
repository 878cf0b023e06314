#include "sources/recording/listing_codec.h"

#include <inttypes.h>
#include <limits.h>

#include "pmtop/base/hash.h"
#include "sources/recording/key_table.h"

/* They are written anew after this many lines, which bounds a seek, and what a torn line costs. */
#define LINES_MAX 3600
#define HELD_MAX ((size_t)128 << 20)
#define INSTRUCTION_LENGTH_MAX 15

struct known_listing {
	uint64_t id;
	uint64_t time_ns;	 /* of the line that has it, for a writer */
	struct listing *listing; /* for a reader; NULL if it was looked for in vain */
	UT_hash_handle hh;
};

void known_listings_clear(struct known_listings *self)
{
	for (const struct known_listing *known = self->by_id; known; known = known->hh.next)
		listing_unref(known->listing);
	HASH_FREE(self->by_id);
	*self = (struct known_listings){ 0 };
}

static struct known_listing *find(const struct known_listings *self, uint64_t id)
{
	struct known_listing *known;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->by_id, &id, sizeof(id), known);
	return known;
}

static struct known_listing *find_or_add(struct known_listings *self, uint64_t id, uint64_t time_ns)
{
	struct known_listing *known = find(self, id);

	if (!known) {
		known = xcalloc(1, sizeof(*known));
		known->id = id;
		known->time_ns = time_ns;
		self->size += sizeof(*known);
		HASH_ADD(hh, self->by_id, id, sizeof(id), known);
	}
	return known;
}

void known_listings_note(struct known_listings *self, const struct listings *listings,
			 uint64_t time_ns)
{
	for (size_t i = 0; listings && i < listings->count; i++)
		find_or_add(self, listings->items[i]->digest, time_ns);
	if (++self->lines == LINES_MAX)
		known_listings_clear(self);
}

static void encode_listing(FILE *file, const char *before, const struct listing *listing)
{
	char start[2 * sizeof(uint64_t) + 1];

	snprintf(start, sizeof(start), "%" PRIx64, listing->start);
	value_print(file, before,
		    json_pack("{s:I,s:s,s:s,s:s*,s:I,s:s,s:I,s:s*}", "id",
			      (json_int_t)listing->digest, "symbol", listing->symbol, "object",
			      listing->object, "build_id", listing->build_id, "version",
			      (json_int_t)listing->version, "start", start, "count",
			      (json_int_t)listing->count, "problem", listing->problem),
		    0);
	for (size_t i = 0, shown = 0; i < listing->count; i++) {
		const struct listed_instruction *at = &listing->instructions[i];
		const struct listed_line *line = &listing->lines[at->line];

		if (at->line != shown)
			value_print(file, ",",
				    json_pack("{s:s*,s:I,s:s*}", "file", line->file, "line",
					      (json_int_t)line->line, "inlined", line->inlined),
				    0);
		shown = at->line;
		value_print(file, ",",
			    json_pack(at->successor ? "[s,I,i,I]" : "[s,I]", at->text,
				      (json_int_t)at->length, (int)at->successor,
				      (json_int_t)at->target),
			    0);
	}
}

void encode_listings(FILE *file, const struct listings *listings,
		     const struct known_listings *written)
{
	if (!listings)
		return;
	fputs(",\"listings\":[", file);
	for (size_t i = 0; i < listings->count; i++) {
		const struct known_listing *known = find(written, listings->items[i]->digest);

		if (known)
			fprintf(file, "%s{\"id\":%" PRIu64 ",\"from_ns\":%" PRIu64 "}",
				i ? "," : "", known->id, known->time_ns);
		else
			encode_listing(file, i ? "," : "", listings->items[i]);
	}
	fputc(']', file);
}

struct decoder {
	struct known_listings *known;
	size_t memory_left;
	struct reference {
		uint64_t id, from_ns; /* the time is 0 for one that the line has itself */
	} * references;
	size_t reference_count;

	/* The listing that lacks some of its instructions yet; or NULL. */
	struct listing *open;
	uint64_t open_id, open_count;
};

static bool reserve(struct decoder *self, size_t size, const char *text, const char *more)
{
	size += (text ? strlen(text) : 0) + (more ? strlen(more) : 0);

	bool fits = size <= self->memory_left && self->known->size < 2 * HELD_MAX;

	self->memory_left -= fits ? size : 0;
	self->known->size += fits ? size : 0;
	return fits;
}

static void close_listing(struct decoder *self, const char *problem)
{
	struct known_listing *known = find_or_add(self->known, self->open_id, 0);

	listing_unref(known->listing);
	known->listing = listing_finish(self->open, problem);
	self->open = NULL;
}

static bool decode_head(struct decoder *self, const json_t *item)
{
	struct reference reference = { json_value_count(json_object_get(item, "id")),
				       json_value_count(json_object_get(item, "from_ns")) };
	const char *build_id = NULL, *problem = NULL, *symbol, *object, *start;

	if (!reserve(self, sizeof(reference), NULL, NULL))
		return false;
	APPEND(self->references, self->reference_count, reference);
	if (reference.from_ns)
		return true;
	if (json_unpack((json_t *)item, "{s:s,s:s,s?s,s:s,s?s}", "symbol", &symbol, "object",
			&object, "build_id", &build_id, "start", &start, "problem", &problem) ||
	    !reserve(self, sizeof(struct listing), symbol, object) ||
	    !reserve(self, 0, build_id, problem))
		return false;

	uint64_t address = strtoull(start, NULL, 16);

	if (address > UINT64_MAX - 2 * LISTING_CODE_MAX)
		return false;
	self->open =
		listing_new(symbol, object, build_id,
			    (uint32_t)json_value_count(json_object_get(item, "version")), address);
	self->open_id = reference.id;
	self->open_count = json_value_count(json_object_get(item, "count"));
	if (!self->open_count)
		close_listing(self, problem);
	return true;
}

static bool decode_source_line(struct decoder *self, const json_t *item)
{
	uint64_t number = json_value_count(json_object_get(item, "line"));
	struct listed_line line = { (char *)json_string_value(json_object_get(item, "file")),
				    (char *)json_string_value(json_object_get(item, "inlined")),
				    .line = (unsigned)number };

	if (number > UINT_MAX || !line.file != !number ||
	    !reserve(self, 2 * sizeof(line), line.file, line.inlined))
		return false;
	listing_add_line(self->open, &line);
	return true;
}

/* [TEXT, LENGTH, SUCCESSOR, TARGET], of which the last two may be left out */
static bool decode_instruction(struct decoder *self, const json_t *item)
{
	const char *text = json_string_value(json_array_get(item, 0));
	uint64_t length = json_value_count(json_array_get(item, 1)),
		 successor = json_value_count(json_array_get(item, 2)),
		 target = json_value_count(json_array_get(item, 3));

	if (!text || !length || length > INSTRUCTION_LENGTH_MAX || successor >= SUCCESSOR_COUNT ||
	    target >= LISTING_CODE_MAX || self->open->end - self->open->start >= LISTING_CODE_MAX ||
	    !reserve(self, 2 * sizeof(struct listed_instruction), text, NULL))
		return false;
	listing_add(self->open, (struct listed_instruction){ .text = (char *)text,
							     .length = (uint32_t)length,
							     .successor = (enum successor)successor,
							     .target = (uint32_t)target });
	if (self->open->count == self->open_count)
		close_listing(self, NULL);
	return true;
}

static bool decode_item(void *context, const json_t *item)
{
	struct decoder *self = context;

	if (!json_is_object(item))
		return self->open && decode_instruction(self, item);
	return self->open ? decode_source_line(self, item) : decode_head(self, item);
}

/* The caller frees the references. */
static struct decoder decode(struct known_listings *known, struct json_text list, size_t memory_max)
{
	struct decoder decoder = { known, .memory_left = memory_max };

	json_split_each(list, decode_item, &decoder);
	listing_unref(decoder.open);
	return decoder;
}

void known_listings_learn(struct known_listings *self, struct json_text list, size_t memory_max)
{
	free(decode(self, list, memory_max).references);
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct reference *)left)->from_ns,
		       ((const struct reference *)right)->from_ns);
}

struct listings *decode_listings(struct known_listings *self, struct json_text list,
				 size_t memory_max, void (*fetch)(void *context, uint64_t time_ns),
				 void *context)
{
	if (self->size > HELD_MAX)
		known_listings_clear(self);

	struct decoder decoder = decode(self, list, memory_max);
	struct listing **items = NULL;
	size_t count = 0, fetches = 0;
	uint64_t fetched_ns = 0;

	sort_array(decoder.references, decoder.reference_count, sizeof(struct reference),
		   compare_times);
	for (size_t i = 0; i < decoder.reference_count; i++) {
		const struct reference *at = &decoder.references[i];

		if (!find(self, at->id) && at->from_ns != fetched_ns && fetches++ < LINES_MAX)
			fetch(context, fetched_ns = at->from_ns);

		struct listing *listing = find_or_add(self, at->id, 0)->listing;

		if (listing)
			APPEND(items, count, listing_ref(listing));
	}
	free(decoder.references);
	return listings_new(items, count);
}
