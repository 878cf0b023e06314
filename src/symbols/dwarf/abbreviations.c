#include "symbols/dwarf/abbreviations.h"

#if HAVE_LIBDW

#include <dwarf.h>

#include "pmtop/base/hash.h"

#define CACHE_SIZE_MAX ((size_t)2 << 20)

struct cached_table {
	uint64_t key;
	struct abbreviations table;
	UT_hash_handle hh;
};

static enum attribute attribute_of(uint64_t name)
{
	switch (name) {
	case DW_AT_name:
		return AT_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return AT_LINKAGE_NAME;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		return AT_ORIGIN;
	case DW_AT_external:
		return AT_EXTERNAL;
	case DW_AT_low_pc:
		return AT_LOW_PC;
	case DW_AT_high_pc:
		return AT_HIGH_PC;
	case DW_AT_ranges:
		return AT_RANGES;
	case DW_AT_call_file:
		return AT_CALL_FILE;
	case DW_AT_call_line:
		return AT_CALL_LINE;
	case DW_AT_language:
		return AT_LANGUAGE;
	case DW_AT_stmt_list:
		return AT_STMT_LIST;
	case DW_AT_comp_dir:
		return AT_COMP_DIR;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return AT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return AT_DWO_ID;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return AT_ADDR_BASE;
	case DW_AT_str_offsets_base:
		return AT_STR_OFFSETS_BASE;
	case DW_AT_rnglists_base:
		return AT_RNGLISTS_BASE;
	case DW_AT_GNU_ranges_base:
		return AT_GNU_RANGES_BASE;
	default:
		return AT_OTHER;
	}
}

static void read_forms(struct abbreviations *self, struct abbreviation *item, struct cursor *cursor,
		       struct encoding encoding)
{
	for (;;) {
		enum attribute attribute = attribute_of(cursor_uleb128(cursor));
		uint64_t form = cursor_uleb128(cursor);

		if (item->count == UINT8_MAX || form > UINT16_MAX)
			cursor_fail(cursor);
		if (!form || cursor->failed)
			return;

		uint64_t constant =
			form == DW_FORM_implicit_const ? cursor_leb128(cursor, true) : 1;
		int size = value_size((unsigned)form, encoding);

		APPEND(self->forms, self->form_count,
		       (struct attribute_form){ (uint32_t)constant, (uint16_t)form,
						(uint8_t)attribute, (int8_t)size });
		item->count++;
		item->size = (int16_t)(item->size < 0 || size < 0 ? -1 : item->size + size);
		item->has_code |= attribute == AT_HIGH_PC || attribute == AT_RANGES;
	}
}

static int compare_codes(const void *left, const void *right)
{
	return COMPARE(((const struct abbreviation *)left)->code,
		       ((const struct abbreviation *)right)->code);
}

static bool read_table(struct abbreviations *self, struct dwarf_context *context,
		       struct cursor *cursor, struct encoding encoding)
{
	bool is_sorted = true;

	for (uint64_t code; (code = cursor_uleb128(cursor));) {
		struct abbreviation item = { .code = (uint32_t)code,
					     .first = (uint32_t)self->form_count,
					     .tag = (uint16_t)cursor_uleb128(cursor) };

		item.has_children = cursor_byte(cursor);
		read_forms(self, &item, cursor, encoding);
		if (!context_spend(context, sizeof(item) + item.count * sizeof(*self->forms)))
			return false;
		is_sorted &= !self->count || self->items[self->count - 1].code < item.code;
		APPEND(self->items, self->count, item);
	}
	if (!is_sorted)
		sort_array(self->items, self->count, sizeof(*self->items), compare_codes);
	return !cursor->failed;
}

void abbreviation_cache_free(struct abbreviation_cache *cache)
{
	for (struct cached_table *at = cache->tables; at; at = at->hh.next) {
		free(at->table.items);
		free(at->table.forms);
	}
	HASH_FREE(cache->tables);
	cache->size = 0;
}

const struct abbreviations *abbreviations_at(struct abbreviation_cache *cache,
					     struct dwarf_context *context, struct cursor cursor,
					     struct encoding encoding)
{
	uint64_t key = cursor.at << 24 | (uint64_t)encoding.version << 16 |
		       (uint64_t)encoding.address_size << 8 | encoding.offset_size;
	struct cached_table *found;

	HASH_FIND(hh, cache->tables, &key, sizeof(key), found);
	if (!found) {
		if (cache->size > CACHE_SIZE_MAX)
			abbreviation_cache_free(cache);
		found = xcalloc(1, sizeof(*found));
		found->key = key;

		bool is_whole = read_table(&found->table, context, &cursor, encoding);

		cache->size += sizeof(*found) + found->table.count * sizeof(struct abbreviation) +
			       found->table.form_count * sizeof(struct attribute_form);
		found->table.count = is_whole ? found->table.count : 0;
		HASH_ADD(hh, cache->tables, key, sizeof(key), found);
	}
	return found->table.count ? &found->table : NULL;
}

static bool is_before(const void *item, const void *code)
{
	return ((const struct abbreviation *)item)->code < *(const uint64_t *)code;
}

/* Codes nearly always count up from 1. */
const struct abbreviation *abbreviations_find(const struct abbreviations *self, uint64_t code)
{
	if (code - 1 < self->count && self->items[code - 1].code == code)
		return &self->items[code - 1];

	size_t at = bisect(self->items, self->count, sizeof(*self->items), &code, is_before);

	return at < self->count && self->items[at].code == code ? &self->items[at] : NULL;
}

#endif
