/* A symbol table, and readers for the text files that list symbols. Zero-initialize the struct. */
#ifndef PMTOP_PROFILE_SYMTAB_H
#define PMTOP_PROFILE_SYMTAB_H

#include <stdio.h>

#include "pmtop/base/util.h"

struct symbol {
	uint64_t start, size; /* a size of 0 extends to the next symbol */
	char *name;
	size_t rank; /* among symbols with the same start, the highest rank is used */
};

struct symtab {
	struct symbol *items;
	size_t count;
};

void symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name, size_t rank);

/* Call this after symtab_add() and before symtab_find(). */
void symtab_sort(struct symtab *table);

const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

/*
 * Both skip malformed lines and sort the table. In a JIT's file, a later line overrides an earlier
 * one with the same address.
 */
void symtab_read_jit(struct symtab *table, FILE *file);
void symtab_read_kallsyms(struct symtab *table, FILE *file);

#endif
