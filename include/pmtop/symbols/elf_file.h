/* What has been read of an ELF file, and where its addresses are in it. */
#ifndef PMTOP_SYMBOLS_ELF_FILE_H
#define PMTOP_SYMBOLS_ELF_FILE_H

#include "pmtop/symbols/elf_copy.h"
#include "pmtop/symbols/symtab.h"

struct elf_segment {
	uint64_t offset, address, size;
	bool is_writable;
};

struct elf_file {
	struct symtab symbols;	      /* by their addresses in the file's headers */
	struct symtab variables;      /* the same, if they were asked for */
	struct elf_segment *segments; /* those that are loaded, in order */
	size_t segment_count;
	uint64_t entry;	       /* where a process starts; 0 in most libraries */
	char *build_id;	       /* in hex; or NULL */
	char *soname;	       /* what programs that link to it call it; or NULL */
	struct go_table *go;   /* for the unwind rules of a Go program; or NULL */
	bool is_all_go;	       /* it has no unwind table for other code */
	bool has_loose_labels; /* symbols without a size may reach over functions without one */
	bool has_debug_info;   /* in itself or a debug file, as DWARF or as Go's tables */
};

/* Frees the segments, the build id and the soname. */
void elf_file_free_headers(struct elf_file *file);

/* Converts an offset in the file to an address. Without segments, it stays as it is. */
uint64_t elf_file_address(const struct elf_file *file, uint64_t offset);

/* The one that has all of that in the file; or NULL. */
const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t address,
					   uint64_t size);

/* Reads the bytes at an address. Returns 0, or an error of linux/target_file.h. */
int elf_file_read_at(const struct elf_file *file, const struct elf_source *source, uint64_t address,
		     void *bytes, size_t size);

#endif
