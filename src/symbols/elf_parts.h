/* Which sections of an ELF file each part has. */
#ifndef PMTOP_SYMBOLS_ELF_PARTS_H
#define PMTOP_SYMBOLS_ELF_PARTS_H

#include "pmtop/symbols/elf_copy.h"

/* Whether libelf and libdw get to see a section. */
bool elf_part_shows(enum elf_part part, const char *name, uint32_t type);

/* Which of those that pmtop reads itself a section is; or DEBUG_SECTION_COUNT. */
enum debug_section elf_part_debug_section(enum elf_part part, const char *name, uint32_t type);

#endif
