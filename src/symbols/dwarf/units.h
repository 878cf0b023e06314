/* Finds the units of a file, and follows references between them. */
#ifndef PMTOP_SYMBOLS_DWARF_UNITS_H
#define PMTOP_SYMBOLS_DWARF_UNITS_H

#include "symbols/dwarf/die.h"

/*
 * Reads the header and the root of the unit at an offset. In a package, its abbreviations are past
 * `abbreviations`; elsewhere that is 0. Even if it fails, unit->end is past the offset.
 */
bool unit_read(struct dwarf_unit *unit, struct dwarf_file *file, uint64_t offset,
	       uint64_t abbreviations, struct die *root);

/*
 * Fills in file->units, but for those of types. `code`, unless it is NULL, gets their addresses,
 * unsorted. No .debug_aranges is used, as that may lack any of them.
 */
void units_list(struct dwarf_file *file, struct spans *code);

/* Reads the entry that a value in a unit refers to. */
bool units_follow(struct dwarf_unit *unit, struct value reference, struct die *die);

#endif
