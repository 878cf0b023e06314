/* The segments and the symbols of an ELF file, through libdw. */
#ifndef PMTOP_SYMBOLS_ELF_H
#define PMTOP_SYMBOLS_ELF_H

#include "pmtop/symbols/debug_file.h"
#include "pmtop/symbols/symtab.h"

/* Without libdw no symbol is ever found. */
#ifndef HAVE_LIBDW
#define HAVE_LIBDW 0
#endif

struct elf_segment {
	uint64_t offset, address, size;
};

struct elf_file {
	struct symtab symbols;	      /* by their addresses in the file's headers */
	struct symtab variables;      /* the same, if they were asked for */
	struct elf_segment *segments; /* those that are loaded, in order */
	size_t segment_count;
	uint64_t entry;	       /* where a process starts; 0 in most libraries */
	char *build_id;	       /* in hex; or NULL */
	char *soname;	       /* what programs that link to it call it; or NULL */
	bool has_loose_labels; /* symbols without a size may reach over functions without one */
	bool has_debug_info;   /* in itself or a debug file, as DWARF or as Go's tables */
};

void elf_file_read(struct elf_file *file, struct object_files *files, bool variables);
void elf_file_free(struct elf_file *file);

/* Converts an offset in the file to an address. Without segments, it stays as it is. */
uint64_t elf_file_address(const struct elf_file *file, uint64_t offset);

#endif
