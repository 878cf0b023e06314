/* A unit's part of .debug_line. */
#ifndef PMTOP_SYMBOLS_DWARF_LINE_TABLE_H
#define PMTOP_SYMBOLS_DWARF_LINE_TABLE_H

#include "symbols/dwarf/die.h"

struct line_table;

/* Its path is NULL if it is not known. */
struct source_line {
	const char *path;
	unsigned number;
};

/* What a table has for an address. */
struct line_match {
	bool is_covered;
	/* The linker has made one of several functions, so the line could be of any. */
	bool is_folded;
	struct source_line line;
	struct source_line opening; /* the first of that run of code */
};

/* It is empty if the unit has none, or that can't be read. The unit must outlive it. */
struct line_table *line_table_read(const struct die *root);
void line_table_free(struct line_table *self);

struct line_match line_table_find(struct line_table *self, uint64_t address);

/* For a file's number in the table. Line 0 is no line. */
struct source_line line_table_line(struct line_table *self, uint32_t file, uint32_t line);

/* Units can reach one header by different paths, so this leaves out the folders. */
bool source_line_equal(struct source_line a, struct source_line b);

#endif
