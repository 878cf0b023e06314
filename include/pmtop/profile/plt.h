/* Names the entries of an ELF file's PLT, as in memcpy@plt. Only built with libdw. */
#ifndef PMTOP_PROFILE_PLT_H
#define PMTOP_PROFILE_PLT_H

#include "pmtop/profile/symtab.h"

struct Elf;

/* The table must hold the file's own symbols, sorted. It needs sorting again afterwards. */
void plt_add_symbols(struct symtab *table, struct Elf *elf);

#endif
