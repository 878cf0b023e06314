/* Finds what -gsplit-dwarf has left out of a program: in a .dwp file, or else in a .dwo file. */
#ifndef PMTOP_SYMBOLS_DWARF_SPLIT_H
#define PMTOP_SYMBOLS_DWARF_SPLIT_H

#include "pmtop/symbols/debug_file.h"
#include "symbols/dwarf/file.h"

struct split_units;

/* It opens nothing yet. */
struct split_units *split_units_new(struct dwarf_context *context,
				    const struct object_files *files);
void split_units_free(struct split_units *self);

/* The unit that has a skeleton's id, valid until the next call. Or else NULL, and it notes why. */
struct dwarf_unit *split_units_find(struct split_units *self, struct dwarf_unit *skeleton);

#endif
