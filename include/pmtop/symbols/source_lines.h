/* Finds the source line of an address, in a file's DWARF or in that of its debug file. */
#ifndef PMTOP_SYMBOLS_SOURCE_LINES_H
#define PMTOP_SYMBOLS_SOURCE_LINES_H

#include "pmtop/symbols/debug_file.h"

struct source_lines;

/* Reads all that it needs at once. Returns NULL if there is no DWARF, or no libdw. */
struct source_lines *source_lines_read(struct object_files *files);
void source_lines_free(struct source_lines *self);

/* The caller frees both strings. */
struct source_line {
	char *file; /* NULL if the address has no line */
	unsigned line;
	char *inlined; /* the innermost inlined function there, or NULL */
};

/* `self` may be NULL. */
struct source_line source_lines_find(struct source_lines *self, uint64_t address);

#endif
