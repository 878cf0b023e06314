#include "pmtop/profile/symtab.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"

#define LINE_MAX_BYTES 4096
#define SYMBOLS_MAX 4000000
#define OVERLAPS_MAX 8

void symtab_add(struct symtab *table, uint64_t start, uint64_t size, const char *name, size_t rank)
{
	if (table->count < SYMBOLS_MAX)
		APPEND(table->items, table->count,
		       (struct symbol){ start, size, xstrndup(name, LINE_MAX_BYTES), rank });
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->rank, b->rank);
}

void symtab_sort(struct symtab *table)
{
	sort_array(table->items, table->count, sizeof(*table->items), compare_symbols);
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* A small symbol can lie inside a large one. */
	for (size_t back = 1; back <= MIN(low, OVERLAPS_MAX); back++) {
		const struct symbol *symbol = &table->items[low - back];

		if (symbol->size ? address - symbol->start < symbol->size
				 : back == 1 && low < table->count)
			return symbol;
	}
	return NULL;
}

void symtab_free(struct symtab *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->items[i].name);
	free(table->items);
	*table = (struct symtab){ 0 };
}

/* The rest of an overlong line is dropped. */
static bool next_line(FILE *file, char line[LINE_MAX_BYTES])
{
	size_t length = 0;
	int next;

	while ((next = getc_unlocked(file)) != EOF && next != '\n')
		if (length + 1 < LINE_MAX_BYTES && next != '\r')
			line[length++] = (char)next;
	line[length] = '\0';
	return next != EOF || length;
}

static bool take_hexadecimal(char **at, uint64_t *value)
{
	if (!isxdigit((unsigned char)**at))
		return false;
	*value = strtoull(*at, at, 16);

	size_t blanks = strspn(*at, " \t");

	*at += blanks;
	return blanks;
}

void symtab_read_jit(struct symtab *table, FILE *file)
{
	char line[LINE_MAX_BYTES], *at;
	uint64_t start, size;

	while (next_line(file, at = line))
		if (take_hexadecimal(&at, &start) && take_hexadecimal(&at, &size) && size && *at)
			symtab_add(table, start, size, at, table->count);
	symtab_sort(table);
}

void symtab_read_kallsyms(struct symtab *table, FILE *file)
{
	char line[LINE_MAX_BYTES], *at;
	uint64_t start;

	/* The kernel shows every address as 0 to a user who may not see them. */
	while (next_line(file, at = line)) {
		if (take_hexadecimal(&at, &start) && start && *at && strchr("tTwW", *at) &&
		    at[1] == ' ') {
			at[2 + strcspn(at + 2, "\t")] = '\0';
			symtab_add(table, start, 0, at + 2, *at == 'T');
		}
	}
	symtab_sort(table);
}
