#include "symbols/dwarf/file.h"

#if HAVE_LIBDW

#include <errno.h>

#include "pmtop/base/alloc.h"

struct dwarf_file *dwarf_file_new(struct dwarf_context *context, struct elf_copy *copy)
{
	if (!copy->debug[DEBUG_INFO] && !copy->debug[DEBUG_STR])
		return NULL;

	struct dwarf_file *self = xcalloc(1, sizeof(*self));

	self->context = context;
	self->size = copy->size;
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
		struct elf_section *section = self->sections[i] = copy->debug[i];

		copy->debug[i] = NULL;
		if (section && section->place.packing != PACKING_NONE)
			section->is_scattered |= i != DEBUG_INFO && i != DEBUG_LINE;
	}
	context_allow(context, copy->size);
	return self;
}

void dwarf_file_free(struct dwarf_file *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		elf_section_free(self->sections[i]);
	for (size_t i = 0; i < self->unit_count; i++)
		free(self->units[i].scopes.items);
	free(self->units);
	abbreviation_cache_free(&self->abbreviations);
	dwarf_file_free(self->alt);
	free(self);
}

void dwarf_file_note(const struct dwarf_file *self, int error)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		if (self->sections[i] && self->sections[i]->error)
			error = self->sections[i]->error;
	context_fail(self->context, error);
}

bool unit_read_item(const struct dwarf_unit *unit, enum debug_section section, uint64_t base,
		    uint64_t index, uint64_t *item)
{
	unsigned size =
		section == DEBUG_ADDR ? unit->encoding.address_size : unit->encoding.offset_size;
	struct cursor cursor = cursor_at(unit->file->sections[section], base);

	cursor_skip(&cursor, multiply_capped(index, size));
	*item = cursor_number(&cursor, size);
	return !cursor.failed || dwarf_file_fail(unit->file, -ENOEXEC);
}

static char *string_at(const struct dwarf_file *file, enum debug_section section, uint64_t offset)
{
	struct cursor cursor = cursor_at(file->sections[section], offset);
	char *text = cursor_string(&cursor);

	if (!text)
		dwarf_file_fail(file, -ENOEXEC);
	return text;
}

char *unit_string(const struct dwarf_unit *unit, enum debug_section here, struct value value)
{
	const struct dwarf_file *file = unit->file;
	uint64_t offset;

	switch (value.kind) {
	case VALUE_STRING_HERE:
		return string_at(file, here, value.number);
	case VALUE_STRING:
		return string_at(file, DEBUG_STR, value.number);
	case VALUE_LINE_STRING:
		return string_at(file, DEBUG_LINE_STR, value.number);
	case VALUE_ALT_STRING:
		return file->alt ? string_at(file->alt, DEBUG_STR, value.number) : NULL;
	case VALUE_STRING_INDEX:
		return unit_read_item(unit, DEBUG_STR_OFFSETS, unit->str_offsets_base, value.number,
				      &offset)
			       ? string_at(file, DEBUG_STR, offset)
			       : NULL;
	default:
		return NULL;
	}
}

uint64_t unit_address(const struct dwarf_unit *unit, struct value value)
{
	const struct dwarf_unit *linked = unit->skeleton ? unit->skeleton : unit;
	uint64_t address;

	if (value.kind == VALUE_ADDRESS_INDEX &&
	    unit_read_item(linked, DEBUG_ADDR, linked->addr_base, value.number, &address))
		return address;
	return value.kind == VALUE_ADDRESS ? value.number : 0;
}

#endif
