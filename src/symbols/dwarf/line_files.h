/* The names of source files, in the header of a line table. */
#ifndef PMTOP_SYMBOLS_DWARF_LINE_FILES_H
#define PMTOP_SYMBOLS_DWARF_LINE_FILES_H

#include "symbols/dwarf/file.h"

struct line_entries {
	struct line_entry {
		struct value name;
		uint64_t folder;
		char *path; /* NULL until it is needed */
	} * items;
	size_t count;
};

/* Set the first two, and zero the rest. */
struct line_files {
	const struct dwarf_unit *unit;
	char *compiled_in; /* a folder, which it owns; or NULL */
	struct line_entries folders, files;
};

/* The cursor is at the folders, and fails if they or the files can't be read. */
void line_files_read(struct line_files *self, struct cursor *cursor, struct encoding encoding);
void line_files_free(struct line_files *self);

/* It is safe to print. Returns NULL if there is no such file. */
const char *line_files_path(struct line_files *self, uint64_t index);

#endif
