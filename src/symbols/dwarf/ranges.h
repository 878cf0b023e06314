/* The addresses of an entry's code. */
#ifndef PMTOP_SYMBOLS_DWARF_RANGES_H
#define PMTOP_SYMBOLS_DWARF_RANGES_H

#include "symbols/dwarf/die.h"

/* Adds those of its ranges that the linker has kept. It may be called during a walk. */
void ranges_add(struct spans *spans, const struct die *die, size_t item);

#endif
