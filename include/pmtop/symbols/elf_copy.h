/*
 * A copy in memory of some sections of an ELF file, which is all that libelf and libdw get to see.
 * It can't shrink or keep them waiting, its size is bounded also when unpacked, and it has no
 * section that would make them open or unpack anything else. Debug information is too large to
 * copy, and is not for them: it comes as sections that are read as they are needed.
 */
#ifndef PMTOP_SYMBOLS_ELF_COPY_H
#define PMTOP_SYMBOLS_ELF_COPY_H

#include "pmtop/linux/target_file.h"
#include "pmtop/symbols/elf_parts.h"

#define CODE_BYTES_MAX (UINT64_C(256) << 20) /* of a file's symbols, or its unwind tables */
#define DEBUG_BYTES_MAX (UINT64_C(2) << 30)

struct elf_bytes {
	char *data; /* followed by a NUL; NULL if there are none */
	size_t size;
};

struct elf_copy {
	int fd;
	uint64_t size;		       /* of all that it has, unpacked */
	uint64_t allowance;	       /* how much more it could have had */
	uint64_t code_start, code_end; /* the addresses that its sections of code lie between */
	/* The rest is hidden from the libraries. */
	struct elf_bytes packed_symbols;		/* .gnu_debugdata, with PART_SYMBOLS */
	struct elf_bytes alt_link;			/* .gnu_debugaltlink, with PART_LINES */
	struct elf_section *debug[DEBUG_SECTION_COUNT]; /* see symbols/elf_section.h; or NULL */
};

/* A target's file, or else an image in memory. */
struct elf_source {
	struct target_file *file;
	const void *image;
	size_t size;
	uint64_t allowance;
};

/* Returns 0, -ENOEXEC, or an error of linux/target_file.h. Free the copy either way. */
int elf_copy_read(struct elf_copy *copy, const struct elf_source *source, enum elf_part part);
void elf_copy_free(struct elf_copy *copy);

#endif
