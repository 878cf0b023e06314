/* What the headers and the small sections of an elf_copy say of its file. */
#ifndef PMTOP_SYMBOLS_ELF_HEADERS_H
#define PMTOP_SYMBOLS_ELF_HEADERS_H

#include <gelf.h>

#include "pmtop/symbols/elf_file.h"

#define BUILD_ID_BYTES_MAX 64
#define BUILD_ID_TEXT (2 * BUILD_ID_BYTES_MAX + 1)

/* In hex. Returns false, with "", if it is empty or too long. */
bool elf_headers_print_id(char out[BUILD_ID_TEXT], const void *id, ssize_t length);

/* Fills in the segments, the entry, the build id and the soname. */
void elf_headers_read(struct elf_file *file, Elf *elf);

/* Whether the file has a section whose name ends so, even if the copy hides it. */
bool elf_headers_name_section(Elf *elf, const char *ending);

/* The first section of that name that the copy has; or NULL. */
Elf_Scn *elf_headers_find_section(Elf *elf, const char *name, GElf_Shdr *header);

#endif
