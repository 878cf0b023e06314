/* Names the entries of an ELF file's PLT, as in memcpy@plt. Only built with libdw. */
#ifndef PMTOP_SYMBOLS_PLT_H
#define PMTOP_SYMBOLS_PLT_H

#include "pmtop/symbols/symtab.h"

struct Elf;

/* The table must hold the file's own symbols, sorted. It needs sorting again afterwards. */
void plt_add_symbols(struct symtab *table, struct Elf *elf);

#endif
