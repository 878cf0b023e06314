#include "symbols/dwarf/package.h"

#if HAVE_LIBDW

#include <errno.h>

#define HEADER_SIZE 16
#define PROBES_MAX 4096
#define COLUMNS_MAX 16

/* GNU's version 2 has the same numbers, but for the last. */
enum {
	COLUMN_INFO = 1,
	COLUMN_ABBREV = 3,
	COLUMN_STR_OFFSETS = 6,
	COLUMN_RNGLISTS = 8
};

static uint64_t number_at(const struct dwarf_file *package, uint64_t offset, unsigned size)
{
	struct cursor cursor = cursor_at(package->sections[DEBUG_CU_INDEX], offset);
	uint64_t number = cursor_number(&cursor, size);

	if (cursor.failed)
		dwarf_file_fail(package, -ENOEXEC);
	return number;
}

/* A hash table of ids is followed by one of their rows, which count from 1. */
static uint64_t find_row(const struct dwarf_file *package, uint64_t slots, uint64_t id)
{
	for (uint64_t i = 0; i < MIN(slots, PROBES_MAX); i++) {
		uint64_t slot = (id + i * (id >> 32 | 1)) & (slots - 1),
			 row = number_at(package, HEADER_SIZE + 8 * slots + 4 * slot, 4);

		if (!row || number_at(package, HEADER_SIZE + 8 * slot, 8) == id)
			return row;
	}
	return 0;
}

bool package_find(const struct dwarf_file *package, uint64_t id, struct contribution *found)
{
	bool is_standard = number_at(package, 0, 2) == 5;
	uint64_t columns = number_at(package, 4, 4), slots = number_at(package, 12, 4),
		 table = HEADER_SIZE + 12 * slots;

	if ((!is_standard && number_at(package, 0, 4) != 2) || columns > COLUMNS_MAX)
		return dwarf_file_fail(package, -ENOTSUP);

	uint64_t row = find_row(package, slots, id);

	*found = (struct contribution){ 0 };
	for (uint64_t i = 0; row && i < columns; i++) {
		uint64_t column = number_at(package, table + 4 * i, 4),
			 offset = number_at(package, table + 4 * (row * columns + i), 4);

		if (column == COLUMN_INFO)
			found->info = offset;
		else if (column == COLUMN_ABBREV)
			found->abbrev = offset;
		else if (column == COLUMN_STR_OFFSETS)
			found->str_offsets = offset;
		else if (column == COLUMN_RNGLISTS && is_standard)
			found->rnglists = offset;
	}
	return row;
}

#endif
