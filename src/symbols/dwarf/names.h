/* Names a function as its symbol would be named: qualified, demangled, and without parameters. */
#ifndef PMTOP_SYMBOLS_DWARF_NAMES_H
#define PMTOP_SYMBOLS_DWARF_NAMES_H

#include "symbols/dwarf/file.h"

/*
 * Of the function that a value in a unit refers to. It is safe to print, and the caller frees it.
 * Returns NULL if it can't be read.
 */
char *names_of_function(struct dwarf_unit *unit, struct value reference);

#endif
