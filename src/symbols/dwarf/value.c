#include "symbols/dwarf/value.h"

#if HAVE_LIBDW

#include <dwarf.h>

/* In place of a size. */
enum {
	OF_ADDRESS = -1,
	OF_OFFSET = -2,
	ULEB128 = -3,
	SLEB128 = -4,
	TO_NUL = -5
};

struct form {
	enum value_kind kind;
	int size;
	bool is_length; /* of bytes that follow */
};

static const struct form forms[] = {
	[DW_FORM_addr] = { VALUE_ADDRESS, OF_ADDRESS, false },
	[DW_FORM_addrx] = { VALUE_ADDRESS_INDEX, ULEB128, false },
	[DW_FORM_addrx1] = { VALUE_ADDRESS_INDEX, 1, false },
	[DW_FORM_addrx2] = { VALUE_ADDRESS_INDEX, 2, false },
	[DW_FORM_addrx3] = { VALUE_ADDRESS_INDEX, 3, false },
	[DW_FORM_addrx4] = { VALUE_ADDRESS_INDEX, 4, false },
	[DW_FORM_block] = { VALUE_UNUSED, ULEB128, true },
	[DW_FORM_block1] = { VALUE_UNUSED, 1, true },
	[DW_FORM_block2] = { VALUE_UNUSED, 2, true },
	[DW_FORM_block4] = { VALUE_UNUSED, 4, true },
	[DW_FORM_exprloc] = { VALUE_UNUSED, ULEB128, true },
	[DW_FORM_data1] = { VALUE_NUMBER, 1, false },
	[DW_FORM_data2] = { VALUE_NUMBER, 2, false },
	[DW_FORM_data4] = { VALUE_NUMBER, 4, false },
	[DW_FORM_data8] = { VALUE_NUMBER, 8, false },
	[DW_FORM_data16] = { VALUE_UNUSED, 16, false },
	[DW_FORM_sdata] = { VALUE_NUMBER, SLEB128, false },
	[DW_FORM_udata] = { VALUE_NUMBER, ULEB128, false },
	[DW_FORM_flag] = { VALUE_NUMBER, 1, false },
	[DW_FORM_flag_present] = { VALUE_NUMBER, 0, false },
	[DW_FORM_implicit_const] = { VALUE_NUMBER, 0, false },
	[DW_FORM_sec_offset] = { VALUE_NUMBER, OF_OFFSET, false },
	[DW_FORM_loclistx] = { VALUE_UNUSED, ULEB128, false },
	[DW_FORM_rnglistx] = { VALUE_LIST_INDEX, ULEB128, false },
	[DW_FORM_ref1] = { VALUE_UNIT_REFERENCE, 1, false },
	[DW_FORM_ref2] = { VALUE_UNIT_REFERENCE, 2, false },
	[DW_FORM_ref4] = { VALUE_UNIT_REFERENCE, 4, false },
	[DW_FORM_ref8] = { VALUE_UNIT_REFERENCE, 8, false },
	[DW_FORM_ref_udata] = { VALUE_UNIT_REFERENCE, ULEB128, false },
	[DW_FORM_ref_addr] = { VALUE_REFERENCE, OF_OFFSET, false },
	[DW_FORM_ref_sig8] = { VALUE_UNUSED, 8, false },
	[DW_FORM_ref_sup4] = { VALUE_ALT_REFERENCE, 4, false },
	[DW_FORM_ref_sup8] = { VALUE_ALT_REFERENCE, 8, false },
	[DW_FORM_string] = { VALUE_STRING_HERE, TO_NUL, false },
	[DW_FORM_strp] = { VALUE_STRING, OF_OFFSET, false },
	[DW_FORM_line_strp] = { VALUE_LINE_STRING, OF_OFFSET, false },
	[DW_FORM_strp_sup] = { VALUE_ALT_STRING, OF_OFFSET, false },
	[DW_FORM_strx] = { VALUE_STRING_INDEX, ULEB128, false },
	[DW_FORM_strx1] = { VALUE_STRING_INDEX, 1, false },
	[DW_FORM_strx2] = { VALUE_STRING_INDEX, 2, false },
	[DW_FORM_strx3] = { VALUE_STRING_INDEX, 3, false },
	[DW_FORM_strx4] = { VALUE_STRING_INDEX, 4, false },
};

static struct form gnu_form(unsigned code)
{
	switch (code) {
	case DW_FORM_GNU_addr_index:
		return forms[DW_FORM_addrx];
	case DW_FORM_GNU_str_index:
		return forms[DW_FORM_strx];
	case DW_FORM_GNU_ref_alt:
		return (struct form){ VALUE_ALT_REFERENCE, OF_OFFSET, false };
	case DW_FORM_GNU_strp_alt:
		return forms[DW_FORM_strp_sup];
	default:
		return (struct form){ 0 };
	}
}

static inline struct form form_of(unsigned code, struct encoding encoding)
{
	struct form form = code < ARRAY_SIZE(forms) ? forms[code] : gnu_form(code);

	if (form.size == OF_ADDRESS || (code == DW_FORM_ref_addr && encoding.version == 2))
		form.size = encoding.address_size;
	else if (form.size == OF_OFFSET)
		form.size = encoding.offset_size;
	return form;
}

int value_size(unsigned form, struct encoding encoding)
{
	struct form found = form_of(form, encoding);

	return found.kind && !found.is_length ? found.size : -1;
}

struct value value_read(struct cursor *cursor, unsigned form, struct encoding encoding)
{
	struct form found = form_of(
		form == DW_FORM_indirect ? (unsigned)cursor_uleb128(cursor) : form, encoding);
	struct value value = { found.kind, cursor->at };

	if (!found.kind)
		cursor_fail(cursor);
	else if (found.size == TO_NUL)
		cursor_skip_string(cursor);
	else if (found.size < 0)
		value.number = cursor_leb128(cursor, found.size == SLEB128);
	else if (found.size > (int)sizeof(value.number))
		cursor_skip(cursor, (uint64_t)found.size);
	else
		value.number = cursor_number(cursor, (unsigned)found.size);
	if (found.is_length)
		cursor_skip(cursor, value.number);
	return value;
}

#endif
