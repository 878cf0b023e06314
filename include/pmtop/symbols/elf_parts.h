/* Which sections of an ELF file each part has. */
#ifndef PMTOP_SYMBOLS_ELF_PARTS_H
#define PMTOP_SYMBOLS_ELF_PARTS_H

#include "pmtop/base/util.h"

/* Each has the build id and the debug link too. */
enum elf_part {
	PART_IDENTITY,
	PART_SYMBOLS,
	PART_FRAMES,
	PART_LINES,
	PART_SPLIT_LINES /* of a .dwo or .dwp file */
};

enum debug_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_CU_INDEX,
	DEBUG_SUP,
	DEBUG_SECTION_COUNT
};

/* Whether libelf and libdw get to see a section. */
bool elf_part_shows(enum elf_part part, const char *name, uint32_t type);

/* Which of those that pmtop reads itself a section is; or DEBUG_SECTION_COUNT. */
enum debug_section elf_part_debug_section(enum elf_part part, const char *name, uint32_t type);

#endif
