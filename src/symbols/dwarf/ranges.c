#include "symbols/dwarf/ranges.h"

#if HAVE_LIBDW

#include <dwarf.h>
#include <errno.h>

struct range_list {
	const struct dwarf_unit *unit;
	struct spans *spans;
	size_t item;
	uint64_t base;
};

/* Returns whether to go on. */
static bool add(const struct range_list *self, uint64_t start, uint64_t end)
{
	struct dwarf_context *context = self->unit->file->context;

	return context_is_live(context, start, end)
		       ? spans_add(self->spans, context, start, end, self->item)
		       : context_spend(context, 1);
}

/* A base that is a tombstone must not wrap around to live code. */
static bool add_offsets(const struct range_list *self, uint64_t start, uint64_t end)
{
	return add(self, add_capped(self->base, start), add_capped(self->base, end));
}

/* Up to DWARF 4. The lists of a split unit are with its skeleton. */
static void read_pairs(struct range_list *self, uint64_t offset)
{
	const struct dwarf_unit *skeleton = self->unit->skeleton;
	const struct dwarf_file *file = (skeleton ? skeleton : self->unit)->file;
	struct cursor cursor =
		cursor_at(file->sections[DEBUG_RANGES], skeleton ? skeleton->ranges_base : 0);
	unsigned size = self->unit->encoding.address_size;

	cursor_skip(&cursor, offset);
	for (bool goes_on = true; goes_on;) {
		uint64_t start = cursor_number(&cursor, size), end = cursor_number(&cursor, size);

		if (start == (size == 4 ? UINT32_MAX : UINT64_MAX)) {
			self->base = end;
			end = start;
		}
		goes_on = (start || end) && !cursor.failed && add_offsets(self, start, end);
	}
	if (cursor.failed)
		dwarf_file_fail(file, -ENOEXEC);
}

static uint64_t read_address(const struct range_list *self, struct cursor *cursor, bool by_index)
{
	if (!by_index)
		return cursor_number(cursor, self->unit->encoding.address_size);
	return unit_address(self->unit,
			    (struct value){ VALUE_ADDRESS_INDEX, cursor_uleb128(cursor) });
}

static bool read_entry(struct range_list *self, struct cursor *cursor)
{
	uint8_t kind = cursor_byte(cursor);
	uint64_t start;

	switch (kind) {
	case DW_RLE_end_of_list:
		return false;
	case DW_RLE_base_addressx:
	case DW_RLE_base_address:
		start = read_address(self, cursor, kind == DW_RLE_base_addressx);
		self->base = start ? start : UINT64_MAX;
		return add(self, 0, 0);
	case DW_RLE_offset_pair:
		start = cursor_uleb128(cursor);
		return add_offsets(self, start, cursor_uleb128(cursor));
	case DW_RLE_startx_endx:
	case DW_RLE_start_end:
		start = read_address(self, cursor, kind == DW_RLE_startx_endx);
		return add(self, start, read_address(self, cursor, kind == DW_RLE_startx_endx));
	case DW_RLE_startx_length:
	case DW_RLE_start_length:
		start = read_address(self, cursor, kind == DW_RLE_startx_length);
		return add(self, start, start + cursor_uleb128(cursor));
	default:
		cursor_fail(cursor);
		return false;
	}
}

static void read_entries(struct range_list *self, struct value list)
{
	const struct dwarf_unit *unit = self->unit;
	bool by_index = list.kind == VALUE_LIST_INDEX;

	if (by_index &&
	    !unit_read_item(unit, DEBUG_RNGLISTS, unit->rnglists_base, list.number, &list.number))
		return;

	struct cursor cursor = cursor_at(unit->file->sections[DEBUG_RNGLISTS],
					 by_index ? unit->rnglists_base : unit->ranges_base);

	cursor_skip(&cursor, list.number);
	while (read_entry(self, &cursor))
		continue;
	if (cursor.failed)
		dwarf_file_fail(unit->file, -ENOEXEC);
}

void ranges_add(struct spans *spans, const struct die *die, size_t item)
{
	const struct dwarf_unit *unit = die->unit;
	struct range_list self = { unit, spans, item, unit->low_pc };
	struct value list = die->values[AT_RANGES], high = die->values[AT_HIGH_PC];

	if (list.kind && unit->encoding.version >= 5) {
		read_entries(&self, list);
	} else if (list.kind) {
		read_pairs(&self, list.number);
	} else if (high.kind) {
		uint64_t start = unit_address(unit, die->values[AT_LOW_PC]);

		add(&self, start,
		    high.kind == VALUE_NUMBER ? start + high.number : unit_address(unit, high));
	}
}

#endif
