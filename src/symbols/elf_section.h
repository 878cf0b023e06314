/*
 * A section that is read, and unpacked, a block at a time as it is needed. Debug information can
 * be gigabytes, of which a profile needs little.
 */
#ifndef PMTOP_SYMBOLS_ELF_SECTION_H
#define PMTOP_SYMBOLS_ELF_SECTION_H

#include "pmtop/linux/target_file.h"

#define SECTION_BLOCK_SIZE ((size_t)64 << 10)

enum packing {
	PACKING_NONE,
	PACKING_ZLIB,
	PACKING_ZSTD,
	PACKING_UNKNOWN
};

struct section_place {
	uint64_t offset, stored; /* in the file, without the header that a packed one has */
	uint64_t size;		 /* once unpacked */
	enum packing packing;
};

struct elf_section {
	struct section_place place;
	/* -ENOEXEC if it is damaged, -ENOTSUP for PACKING_UNKNOWN, or one of target_file.h. */
	int error;
	bool is_skimmed;   /* it is being passed through once, so no block is worth keeping */
	bool is_scattered; /* it will be read all over, so every block is */

	/* Private. */
	struct target_file *file;
	const char *image;
	uint8_t **blocks;
	size_t *kept, kept_count, turn;
	struct unpacker *unpacker;
};

/* It takes a reference to the file. Without one, it reads the image, which must outlive it. */
struct elf_section *elf_section_new(struct target_file *file, const void *image,
				    struct section_place place);
void elf_section_free(struct elf_section *self);

/* The block that has an offset below the size, valid until the next call; or NULL on an error. */
const uint8_t *elf_section_block(struct elf_section *self, uint64_t offset);

/* Reads all of it now, and lets go of the file or image. */
void elf_section_read_whole(struct elf_section *self);

#endif
