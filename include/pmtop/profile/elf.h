/* The functions of an ELF file, through libdw. */
#ifndef PMTOP_PROFILE_ELF_H
#define PMTOP_PROFILE_ELF_H

#include "pmtop/profile/symtab.h"

/* Whether this build has libdw. Without it no symbol is ever found. */
bool elf_supported(void);

/*
 * Adds its functions by their offset in the file, and closes `fd`. Separate debug files are looked
 * for by build id and by debug link, below `root` and then below /; never on the network.
 */
void elf_read_symbols(struct symtab *table, int fd, const char *root, const char *path);

/* Opens for reading, if it is a regular file; else returns -1. Never blocks on a pipe. */
int elf_open_regular(const char *path);

#endif
