/* The tables of .debug_abbrev, which say what each entry of a unit holds. */
#ifndef PMTOP_SYMBOLS_DWARF_ABBREVIATIONS_H
#define PMTOP_SYMBOLS_DWARF_ABBREVIATIONS_H

#include "symbols/dwarf/context.h"
#include "symbols/dwarf/value.h"

/* The attributes that pmtop uses. */
enum attribute {
	AT_OTHER,
	AT_NAME,
	AT_LINKAGE_NAME,
	AT_ORIGIN, /* the abstract origin, or the specification */
	AT_EXTERNAL,
	AT_LOW_PC,
	AT_HIGH_PC,
	AT_RANGES,
	AT_CALL_FILE,
	AT_CALL_LINE,
	AT_LANGUAGE,
	AT_STMT_LIST,
	AT_COMP_DIR,
	AT_DWO_NAME,
	AT_DWO_ID,
	AT_ADDR_BASE,
	AT_STR_OFFSETS_BASE,
	AT_RNGLISTS_BASE,
	AT_GNU_RANGES_BASE,
	AT_COUNT
};

struct attribute_form {
	uint32_t constant; /* the value, for a form that takes no bytes */
	uint16_t form;
	uint8_t attribute;
	int8_t size; /* as value_size() */
};

struct abbreviation {
	uint32_t code;
	uint32_t first; /* of its forms */
	uint16_t tag;
	int16_t size; /* of all its values; or less than 0 */
	uint8_t count;
	bool has_children, has_code;
};

struct abbreviations {
	struct abbreviation *items;
	size_t count;
	struct attribute_form *forms;
	size_t form_count;
};

/* The tables of one file that were used lately. Zero-initialize it. */
struct abbreviation_cache {
	struct cached_table *tables;
	size_t size;
};

/* The table is valid until the next call. Returns NULL if it can't be read. */
const struct abbreviations *abbreviations_at(struct abbreviation_cache *cache,
					     struct dwarf_context *context, struct cursor cursor,
					     struct encoding encoding);
void abbreviation_cache_free(struct abbreviation_cache *cache);

/* Returns NULL if there is none. */
const struct abbreviation *abbreviations_find(const struct abbreviations *self, uint64_t code);

#endif
