/* The value of an attribute, in any of DWARF's forms. */
#ifndef PMTOP_SYMBOLS_DWARF_VALUE_H
#define PMTOP_SYMBOLS_DWARF_VALUE_H

#include "symbols/dwarf/cursor.h"

/* What the sizes of forms depend on. */
struct encoding {
	uint8_t version, address_size, offset_size;
};

/* What its number means. "Alt" is the file that dwz has moved shared parts to. */
enum value_kind {
	VALUE_NONE,
	VALUE_UNUSED, /* a block, for example */
	VALUE_NUMBER,
	VALUE_ADDRESS,
	VALUE_ADDRESS_INDEX,
	VALUE_STRING_HERE, /* an offset in the section that it was read from */
	VALUE_STRING,
	VALUE_LINE_STRING,
	VALUE_ALT_STRING,
	VALUE_STRING_INDEX,
	VALUE_UNIT_REFERENCE,
	VALUE_REFERENCE,
	VALUE_ALT_REFERENCE,
	VALUE_LIST_INDEX
};

struct value {
	enum value_kind kind;
	uint64_t number;
};

/* A form's size in bytes, or less than 0 if that varies or is unknown. */
int value_size(unsigned form, struct encoding encoding);

/* It gives VALUE_NONE, and the cursor fails, if the form is unknown. */
struct value value_read(struct cursor *cursor, unsigned form, struct encoding encoding);

#endif
