/* Reads the segments and the symbols of an ELF file, through libdw. */
#ifndef PMTOP_SYMBOLS_ELF_H
#define PMTOP_SYMBOLS_ELF_H

#include "pmtop/symbols/debug_file.h"
#include "pmtop/symbols/elf_file.h"

void elf_file_read(struct elf_file *file, struct object_files *files, bool variables);
void elf_file_free(struct elf_file *file);

#endif
