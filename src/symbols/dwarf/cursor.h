/*
 * Reads numbers and strings from a part of a section. After a failure, all that it reads is 0. Only
 * one cursor at a time may be in use on a section, as another would take its block away.
 */
#ifndef PMTOP_SYMBOLS_DWARF_CURSOR_H
#define PMTOP_SYMBOLS_DWARF_CURSOR_H

#include <endian.h>

#include "symbols/elf_section.h"

struct cursor {
	struct elf_section *section;
	uint64_t at, end; /* offsets in the section; `at` only grows */
	bool failed;
	uint64_t failed_at;

	/* Private. */
	const uint8_t *block;
	uint64_t ready; /* where that ends */
};

/* It runs to the end of the section, which may be NULL. */
struct cursor cursor_at(struct elf_section *section, uint64_t offset);

void cursor_fail(struct cursor *self);

/* Makes it end after that many more bytes, or fails if there are fewer. */
void cursor_limit(struct cursor *self, uint64_t size);

/* Limits it by the length that starts a unit or a table. Returns the size of offsets there. */
uint8_t cursor_enter(struct cursor *self);

/* Moves past a string, and returns its length. */
uint64_t cursor_skip_string(struct cursor *self);

/* A string of up to 4096 bytes, which the caller frees; or NULL if it fails. */
char *cursor_string(struct cursor *self);

/* For cursor_byte(). */
void cursor_refill(struct cursor *self);

static inline uint8_t cursor_byte(struct cursor *self)
{
	if (self->at >= self->ready)
		cursor_refill(self);
	return self->block ? self->block[self->at++ % SECTION_BLOCK_SIZE] : 0;
}

static inline void cursor_skip(struct cursor *self, uint64_t size)
{
	if (size > self->end - self->at)
		cursor_fail(self);
	else
		self->at += size;
}

/* Of up to 8 bytes. elf_copy.h takes only files in this machine's byte order. */
static inline uint64_t cursor_number(struct cursor *self, unsigned size)
{
	uint64_t number = 0;

	for (unsigned i = 0; i < size; i++)
		number |= (uint64_t)cursor_byte(self)
			  << 8 * (__BYTE_ORDER == __LITTLE_ENDIAN ? i : size - 1 - i);
	return number;
}

/* A signed one comes in two's complement. */
static inline uint64_t cursor_leb128(struct cursor *self, bool is_signed)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_byte(self);

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && byte & 0x40 && shift + 7 < 64)
			number |= UINT64_MAX << (shift + 7);
		return number;
	}
	cursor_fail(self);
	return 0;
}

static inline uint64_t cursor_uleb128(struct cursor *self)
{
	return cursor_leb128(self, false);
}

#endif
