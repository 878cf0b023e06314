#include "pmtop/model/listing.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define BYTES_AN_ITEM 32 /* besides its text */

static char *clean_copy(const char *text)
{
	return text ? text_clean(xstrdup(text)) : NULL;
}

struct listing *listing_new(const char *symbol, const char *object, const char *build_id,
			    uint32_t version, uint64_t start)
{
	struct listing *self = xcalloc(1, sizeof(*self));

	self->symbol = clean_copy(symbol);
	self->object = clean_copy(object);
	self->build_id = clean_copy(build_id);
	self->version = version;
	self->start = self->end = start;
	APPEND(self->lines, self->line_count, (struct listed_line){ 0 });
	return listing_ref(self);
}

void listing_add_line(struct listing *self, const struct listed_line *line)
{
	const struct listed_line *last = &self->lines[self->line_count - 1];

	if (line->line == last->line && text_equal(line->file, last->file) &&
	    text_equal(line->inlined, last->inlined))
		return;
	APPEND(self->lines, self->line_count,
	       (struct listed_line){ clean_copy(line->file), clean_copy(line->inlined), line->line,
				     source_text_ref(line->source) });
}

void listing_add(struct listing *self, struct listed_instruction instruction)
{
	instruction.address = self->end;
	instruction.text = clean_copy(instruction.text);
	instruction.line = (uint32_t)self->line_count - 1;
	instruction.loop = 0;
	self->end += instruction.length;
	APPEND(self->instructions, self->count, instruction);
}

/* A step of FNV-1a. */
static void digest_number(struct listing *self, uint64_t number)
{
	self->digest = (self->digest ^ number) * UINT64_C(0x100000001b3);
}

static void digest_text(struct listing *self, const char *text)
{
	for (; text && *text; text++, self->size++)
		digest_number(self, (unsigned char)*text);
	digest_number(self, 0);
}

struct listing *listing_finish(struct listing *self, const char *problem)
{
	self->problem = clean_copy(problem);
	listing_find_loops(self);
	self->size = BYTES_AN_ITEM * (self->count + self->line_count);
	digest_text(self, self->symbol);
	digest_text(self, self->object);
	digest_text(self, self->build_id);
	digest_text(self, self->problem);
	digest_number(self, self->version);
	digest_number(self, self->start);
	for (size_t i = 0; i < self->count; i++) {
		digest_text(self, self->instructions[i].text);
		digest_number(self, self->instructions[i].line);
	}
	for (size_t i = 0; i < self->line_count; i++) {
		digest_text(self, self->lines[i].file);
		digest_text(self, self->lines[i].inlined);
		digest_number(self, self->lines[i].line);
	}
	self->digest = (self->digest ^ self->digest >> 53) & ((UINT64_C(1) << 53) - 1);
	return self;
}

struct listing *listing_ref(struct listing *self)
{
	self->references++;
	return self;
}

void listing_unref(struct listing *self)
{
	if (!self || --self->references)
		return;
	for (size_t i = 0; i < self->count; i++)
		free(self->instructions[i].text);
	for (size_t i = 0; i < self->line_count; i++) {
		free(self->lines[i].file);
		free(self->lines[i].inlined);
		source_text_unref(self->lines[i].source);
	}
	free(self->instructions);
	free(self->lines);
	free(self->loops);
	free(self->symbol);
	free(self->object);
	free(self->build_id);
	free(self->problem);
	free(self);
}

static bool ends_by(const void *item, const void *address)
{
	const struct listed_instruction *instruction = item;

	return instruction->address + instruction->length <= *(const uint64_t *)address;
}

size_t listing_find(const struct listing *self, uint64_t address)
{
	return address < self->start ? self->count
				     : bisect(self->instructions, self->count,
					      sizeof(*self->instructions), &address, ends_by);
}

static int compare_names(const struct listing *a, const char *symbol, const char *object)
{
	int order = strcmp(a->object, object);

	return order ? order : strcmp(a->symbol, symbol);
}

static int compare_code(const struct listing *a, const struct listing *b)
{
	int order = compare_names(a, b->symbol, b->object);

	order = order ? order : COMPARE(a->start, b->start);
	return order ? order : COMPARE(a->version, b->version);
}

static int compare_fullest_first(const void *left, const void *right)
{
	const struct listing *a = *(struct listing *const *)left,
			     *b = *(struct listing *const *)right;
	int order = compare_code(a, b);

	order = order ? order : COMPARE(b->count, a->count);
	return order ? order : COMPARE(b->line_count, a->line_count);
}

struct listings *listings_new(struct listing **items, size_t count)
{
	struct listings *self = xcalloc(1, sizeof(*self));

	sort_array(items, count, sizeof(void *), compare_fullest_first);
	self->items = items;
	for (size_t i = 0; i < count; i++) {
		if (self->count && !compare_code(items[self->count - 1], items[i]))
			listing_unref(items[i]);
		else
			items[self->count++] = items[i];
	}
	return listings_ref(self);
}

struct listings *listings_ref(struct listings *self)
{
	if (self)
		self->references++;
	return self;
}

void listings_unref(struct listings *self)
{
	if (!self || --self->references)
		return;
	for (size_t i = 0; i < self->count; i++)
		listing_unref(self->items[i]);
	free(self->items);
	free(self);
}

static bool has_all(const struct listings *self, const struct listings *others)
{
	for (size_t i = 0; i < others->count; i++) {
		const struct listing *other = others->items[i];
		struct listing *const *same;
		size_t count = listings_of(self, other->symbol, other->object, &same);

		while (count && same[count - 1]->digest != other->digest)
			count--;
		if (!count)
			return false;
	}
	return true;
}

void listings_add(struct listings **sum, struct listings *more)
{
	struct listings *before = *sum;
	struct listing **items = NULL;
	size_t count = 0;

	if (!more || (before && has_all(before, more)))
		return;
	for (size_t i = 0; before && i < before->count; i++)
		APPEND(items, count, listing_ref(before->items[i]));
	for (size_t i = 0; i < more->count; i++)
		APPEND(items, count, listing_ref(more->items[i]));
	*sum = listings_new(items, count);
	listings_unref(before);
}

static bool is_named_before(const void *item, const void *key)
{
	const struct listing *name = key;

	return compare_names(*(struct listing *const *)item, name->symbol, name->object) < 0;
}

size_t listings_of(const struct listings *self, const char *symbol, const char *object,
		   struct listing *const **first)
{
	struct listing name = { .symbol = (char *)symbol, .object = (char *)object };

	*first = NULL;
	if (!self || !self->count)
		return 0;

	size_t at = bisect(self->items, self->count, sizeof(void *), &name, is_named_before);
	size_t end = at;

	while (end < self->count && !compare_names(self->items[end], symbol, object))
		end++;
	*first = self->items + at;
	return end - at;
}
