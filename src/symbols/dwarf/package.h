/* The index of a .dwp file, which holds the .dwo files of a program. */
#ifndef PMTOP_SYMBOLS_DWARF_PACKAGE_H
#define PMTOP_SYMBOLS_DWARF_PACKAGE_H

#include "symbols/dwarf/file.h"

/* Where one unit's part of each section starts. */
struct contribution {
	uint64_t info, abbrev, str_offsets, rnglists;
};

bool package_find(const struct dwarf_file *package, uint64_t id, struct contribution *found);

#endif
