/* The entries of .debug_info, which DWARF calls DIEs. */
#ifndef PMTOP_SYMBOLS_DWARF_DIE_H
#define PMTOP_SYMBOLS_DWARF_DIE_H

#include "symbols/dwarf/file.h"

struct die {
	struct dwarf_unit *unit;
	uint64_t offset;
	unsigned tag;
	struct value values[AT_COUNT];
};

/* Goes through an entry and all below it. No other entry may be read until it has ended. */
struct die_walk {
	/* Of the entry that it is at. */
	const struct abbreviation *abbreviation;
	uint64_t offset;
	size_t depth; /* 0 for the first */

	/* Private. */
	struct dwarf_unit *unit;
	struct cursor cursor;
	const struct abbreviations *table;
	bool has_read_values;
};

struct die_walk die_walk_from(struct dwarf_unit *unit, uint64_t offset);

/* Moves to the next entry, or at first to the first. Each of these notes a failure. */
bool die_walk_next(struct die_walk *walk);

/* Reads the entry that it is at, once. */
bool die_walk_read(struct die_walk *walk, struct die *die);

bool die_read(struct dwarf_unit *unit, uint64_t offset, struct die *die);

/* The caller frees it. Returns NULL if there is none. */
char *die_string(const struct die *die, enum attribute attribute);

#endif
