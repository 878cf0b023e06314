#include "symbols/dwarf/cursor.h"

#include "pmtop/base/alloc.h"

#define STRING_MAX 4096
#define LENGTH_OF_64_BITS 0xffffffff

struct cursor cursor_at(struct elf_section *section, uint64_t offset)
{
	struct cursor self = { .section = section, .end = section ? section->place.size : 0 };

	cursor_skip(&self, offset);
	return self;
}

void cursor_fail(struct cursor *self)
{
	if (!self->failed)
		self->failed_at = self->at;
	self->failed = true;
	self->at = self->end;
}

void cursor_limit(struct cursor *self, uint64_t size)
{
	if (size > self->end - self->at)
		cursor_fail(self);
	else
		self->end = self->at + size;
	self->ready = MIN(self->ready, self->end);
}

uint8_t cursor_enter(struct cursor *self)
{
	uint64_t length = cursor_number(self, 4);
	bool is_wide = length == LENGTH_OF_64_BITS;

	cursor_limit(self, is_wide ? cursor_number(self, 8) : length);
	return is_wide ? 8 : 4;
}

void cursor_refill(struct cursor *self)
{
	self->block = self->at < self->end ? elf_section_block(self->section, self->at) : NULL;
	if (self->block)
		self->ready = MIN((self->at | (SECTION_BLOCK_SIZE - 1)) + 1, self->end);
	else
		cursor_fail(self);
}

uint64_t cursor_skip_string(struct cursor *self)
{
	uint64_t length = 0;

	while (cursor_byte(self))
		length++;
	return length;
}

char *cursor_string(struct cursor *self)
{
	char text[STRING_MAX];
	size_t length = 0;

	while (length < sizeof(text) && (text[length] = (char)cursor_byte(self)))
		length++;
	return self->failed ? NULL : xstrndup(text, length);
}
