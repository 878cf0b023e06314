/* One file's DWARF, and its units. */
#ifndef PMTOP_SYMBOLS_DWARF_FILE_H
#define PMTOP_SYMBOLS_DWARF_FILE_H

#include "pmtop/symbols/elf_copy.h"
#include "symbols/dwarf/abbreviations.h"
#include "symbols/dwarf/spans.h"

struct dwarf_unit {
	struct dwarf_file *file;
	uint64_t offset, root, end; /* in .debug_info: its header, its first entry, and its end */
	uint64_t abbreviations;
	struct encoding encoding;
	bool is_of_types, is_c;
	uint64_t id; /* that a skeleton and its split unit share */
	/* What its values are relative to. */
	uint64_t low_pc, addr_base, str_offsets_base, rnglists_base, ranges_base;
	const struct dwarf_unit *skeleton; /* if it is split */
	/* The entries that functions are declared in, by their offsets. See names.c. */
	struct spans scopes;
	bool has_scopes;
};

struct dwarf_file {
	struct dwarf_context *context;
	struct elf_section *sections[DEBUG_SECTION_COUNT];
	uint64_t size; /* of those, unpacked */
	struct abbreviation_cache abbreviations;
	struct dwarf_unit *units; /* in order, once they have been listed */
	size_t unit_count;
	struct dwarf_file *alt; /* what dwz has moved to another file, which it owns; or NULL */
};

/* Takes the debug sections out of a copy. Returns NULL if it has neither entries nor strings. */
struct dwarf_file *dwarf_file_new(struct dwarf_context *context, struct elf_copy *copy);
void dwarf_file_free(struct dwarf_file *self);

/* Notes why something could not be read: a section's error if one has any, or else `error`. */
void dwarf_file_note(const struct dwarf_file *self, int error);

static inline bool dwarf_file_fail(const struct dwarf_file *self, int error)
{
	dwarf_file_note(self, error);
	return false;
}

/*
 * These give the text of a string, which the caller frees, and an address; or else NULL and 0.
 * `here` is the section that the value was read from.
 */
char *unit_string(const struct dwarf_unit *unit, enum debug_section here, struct value value);
uint64_t unit_address(const struct dwarf_unit *unit, struct value value);

/* Reads an item of a table of offsets or addresses. */
bool unit_read_item(const struct dwarf_unit *unit, enum debug_section section, uint64_t base,
		    uint64_t index, uint64_t *item);

#endif
