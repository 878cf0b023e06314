#include "symbols/dwarf/units.h"

#if HAVE_LIBDW

#include <dwarf.h>
#include <errno.h>

#include "pmtop/base/alloc.h"
#include "symbols/dwarf/ranges.h"

#define LANGUAGE_C17 0x2c

static int read_header(struct dwarf_unit *unit, struct cursor *cursor)
{
	struct encoding *encoding = &unit->encoding;
	uint8_t type = DW_UT_compile;

	encoding->offset_size = cursor_enter(cursor);

	uint64_t version = cursor_number(cursor, 2);

	unit->end = cursor->failed ? UINT64_MAX : cursor->end;
	encoding->version = (uint8_t)version;
	if (version < 2 || version > 5)
		return cursor->failed ? -ENOEXEC : -ENOTSUP;
	if (version == 5) {
		type = cursor_byte(cursor);
		encoding->address_size = cursor_byte(cursor);
	}
	unit->abbreviations += cursor_number(cursor, encoding->offset_size);
	if (version < 5)
		encoding->address_size = cursor_byte(cursor);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->id = cursor_number(cursor, 8);
	unit->is_of_types = type == DW_UT_type || type == DW_UT_split_type;
	unit->root = cursor->at;
	if (cursor->failed || (encoding->address_size != 4 && encoding->address_size != 8))
		return -ENOEXEC;
	return 0;
}

bool unit_read(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
	       uint64_t abbreviations, struct die *root)
{
	struct cursor cursor = cursor_at(file->sections[DEBUG_INFO], offset);

	*unit = (struct dwarf_unit){ .file = file,
				     .offset = offset,
				     .abbreviations = abbreviations };

	int error = read_header(unit, &cursor);

	if (error)
		return dwarf_file_fail(file, error);
	if (unit->is_of_types || !die_read(unit, unit->root, root))
		return false;

	uint64_t language = root->values[AT_LANGUAGE].number;

	unit->is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
		     language == DW_LANG_C11 || language == LANGUAGE_C17;
	unit->id = root->values[AT_DWO_ID].kind ? root->values[AT_DWO_ID].number : unit->id;
	unit->addr_base = root->values[AT_ADDR_BASE].number;
	unit->str_offsets_base = root->values[AT_STR_OFFSETS_BASE].number;
	unit->rnglists_base = root->values[AT_RNGLISTS_BASE].number;
	unit->ranges_base = root->values[AT_GNU_RANGES_BASE].number;
	unit->low_pc = unit_address(unit, root->values[AT_LOW_PC]);
	return true;
}

/* Strict DWARF 2 has no way to give the ranges of a unit that is in several sections. */
static void add_functions(struct spans *code, struct dwarf_unit *unit, size_t item)
{
	struct die_walk walk = die_walk_from(unit, unit->root);
	struct die die;

	while (die_walk_next(&walk))
		if (walk.abbreviation->tag == DW_TAG_subprogram && die_walk_read(&walk, &die))
			ranges_add(code, &die, item);
}

void units_list(struct dwarf_file *file, struct spans *code)
{
	struct elf_section *info = file->sections[DEBUG_INFO];
	struct dwarf_unit unit;
	struct die root;

	if (!info)
		return;
	info->is_skimmed = true;
	for (uint64_t at = 0; at < info->place.size && context_spend(file->context, sizeof(unit));
	     at = unit.end) {
		if (!unit_read(&unit, file, at, 0, &root))
			continue;
		if (code && (root.values[AT_RANGES].kind || root.values[AT_HIGH_PC].kind))
			ranges_add(code, &root, file->unit_count);
		else if (code && unit.encoding.version == 2)
			add_functions(code, &unit, file->unit_count);
		APPEND(file->units, file->unit_count, unit);
	}
	info->is_skimmed = false;
}

static bool ends_by(const void *unit, const void *offset)
{
	return ((const struct dwarf_unit *)unit)->end <= *(const uint64_t *)offset;
}

bool units_follow(struct dwarf_unit *unit, struct value reference, struct die *die)
{
	if (reference.kind == VALUE_UNIT_REFERENCE)
		return die_read(unit, add_capped(unit->offset, reference.number), die);

	struct dwarf_file *file = reference.kind == VALUE_REFERENCE	  ? unit->file
				  : reference.kind == VALUE_ALT_REFERENCE ? unit->file->alt
									  : NULL;

	if (!file)
		return false;

	size_t at = bisect(file->units, file->unit_count, sizeof(*file->units), &reference.number,
			   ends_by);

	/* The units of a package are not listed. */
	if (at == file->unit_count)
		return dwarf_file_fail(file, file->unit_count ? -ENOEXEC : -ENOTSUP);
	return die_read(&file->units[at], reference.number, die);
}

#endif
