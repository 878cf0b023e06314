/* A symbol table, and a reader for the kernel's list of symbols. Zero-initialize the struct. */
#ifndef PMTOP_SYMBOLS_SYMTAB_H
#define PMTOP_SYMBOLS_SYMTAB_H

#include <stdio.h>

#include "pmtop/base/util.h"

struct symbol {
	uint64_t start, size; /* see `is_label` */
	char *name;
	bool is_label;	/* it has no size of its own: it ends at the next symbol, or else after
			   `size` */
	bool is_loaded; /* into the kernel, as part of a module or a BPF program */
	unsigned rank;	/* among symbols with the same start, the highest rank is used */
};

struct symtab {
	struct symbol *items;
	size_t count;

	/* Private. The names are packed into blocks, of which the last has this much in use. */
	char **blocks;
	size_t block_count, used;
};

void symtab_add(struct symtab *table, struct symbol symbol, const char *name);

/* A full table takes no more. */
bool symtab_is_full(const struct symtab *table);
uint64_t symtab_name_bytes(const struct symtab *table);

/* Call this after symtab_add() and before symtab_find(). */
void symtab_sort(struct symtab *table);

const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

/* Skips malformed lines, and sorts the table. */
void symtab_read_kallsyms(struct symtab *table, FILE *file);

#endif
