/* Named ranges of addresses, and the text files that list them. Start from all zeros. */
#ifndef PMTOP_PROFILE_SYMTAB_H
#define PMTOP_PROFILE_SYMTAB_H

#include <stdio.h>

#include "pmtop/base/util.h"

struct symbol {
	uint64_t start, size; /* a size of 0 reaches to the next symbol */
	char *name;
	size_t rank; /* among those that start together, the highest wins */
};

struct symtab {
	struct symbol *items;
	size_t count;
};

void symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name, size_t rank);

/* Call it after adding, and before finding. */
void symtab_sort(struct symtab *table);

const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

/* Both skip the lines that they can't read, and sort. A JIT's later lines win. */
void symtab_read_jit(struct symtab *table, FILE *file);
void symtab_read_kallsyms(struct symtab *table, FILE *file);

#endif
