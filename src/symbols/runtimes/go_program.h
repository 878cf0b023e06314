/* Tells a Go program from other ELF files, and reads its table. Failures are noted. */
#ifndef PMTOP_SYMBOLS_RUNTIMES_GO_PROGRAM_H
#define PMTOP_SYMBOLS_RUNTIMES_GO_PROGRAM_H

#include "pmtop/symbols/debug_file.h"
#include "symbols/runtimes/go_table.h"

struct Elf;

/*
 * For names and unwind rules. `elf` is of a copy with PART_SYMBOLS, and `file` has its segments.
 * Returns NULL if it has no table.
 */
struct go_table *go_program_read(const struct elf_file *file, struct object_files *files,
				 struct Elf *elf);

/* The same for go_frames_find(). */
struct go_table *go_program_read_lines(struct object_files *files);

#endif
