/*
 * Finds the tables that Go's linker leaves for the runtime. Their section is .gopclntab in some
 * programs, and in others has another name or none, so this goes by the runtime's own record of
 * them, runtime.moduledata.
 */
#ifndef PMTOP_SYMBOLS_RUNTIMES_GO_MODULE_H
#define PMTOP_SYMBOLS_RUNTIMES_GO_MODULE_H

#include <elf.h>

#include "pmtop/symbols/code_range.h"
#include "pmtop/symbols/elf_file.h"

#define GO_BASES_MAX 8

/* A program as it would be loaded at the addresses in its headers. */
struct go_image {
	const struct elf_file *file; /* for its segments */
	const struct elf_source *source;
	const Elf64_Rela *relocations;
	size_t relocation_count;
	size_t word;	    /* 4 or 8 */
	uint64_t allowance; /* how much more may be read */
	int error;	    /* of linux/target_file.h; once it is set, nothing is read */
};

struct go_bytes {
	uint64_t address;
	size_t size;
	unsigned char *data; /* followed by a NUL; NULL if they were not read */
};

/* Each is named for the first version that has it. */
enum go_format {
	GO_1_16,
	GO_1_18,
	GO_1_20
};

enum go_section {
	GO_NAMES,     /* funcnametab */
	GO_UNITS,     /* cutab */
	GO_FILES,     /* filetab */
	GO_VALUES,    /* pctab */
	GO_FUNCTIONS, /* pclntable */
	GO_SECTION_COUNT
};

struct go_module {
	enum go_format format;
	size_t word, function_count;
	unsigned quantum; /* the unit of distances in code */
	uint64_t text;	  /* what the functions' addresses count from */
	struct code_range code;
	struct code_range sections[GO_SECTION_COUNT];
	/* One is go:func.*, which inline trees count from. Its place changes between versions. */
	uint64_t bases[GO_BASES_MAX];
};

bool go_module_find(struct go_module *module, struct go_image *image);

/* Reads nothing unless one segment has it all. The caller frees the data. */
struct go_bytes go_image_read(struct go_image *image, struct code_range range);

/* A number of 4 or 8 bytes, or 0 if they are not all there. */
uint64_t go_bytes_number(const struct go_bytes *bytes, uint64_t offset, size_t size);

#endif
