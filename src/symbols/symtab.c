#include "pmtop/symbols/symtab.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define BLOCK_SIZE (32 << 10)
#define NAME_BYTES_MAX 4096
#define SYMBOLS_MAX 4000000
#define OVERLAPS_MAX 8

/* The kernel lists no sizes. */
#define KERNEL_FUNCTION_MAX (64 << 10)

bool symtab_is_full(const struct symtab *table)
{
	return table->count == SYMBOLS_MAX;
}

uint64_t symtab_name_bytes(const struct symtab *table)
{
	return (uint64_t)table->block_count * BLOCK_SIZE;
}

void symtab_add(struct symtab *table, struct symbol symbol, const char *name)
{
	if (symtab_is_full(table))
		return;

	size_t length = strnlen(name, NAME_BYTES_MAX);

	if (!table->block_count || table->used + length >= BLOCK_SIZE) {
		APPEND(table->blocks, table->block_count, xcalloc(BLOCK_SIZE, 1));
		table->used = 0;
	}
	symbol.name = memcpy(table->blocks[table->block_count - 1] + table->used, name, length);
	table->used += length + 1;
	APPEND(table->items, table->count, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->rank, b->rank);
}

static bool is_sorted(const struct symtab *table)
{
	for (size_t i = 1; i < table->count; i++)
		if (compare_symbols(&table->items[i - 1], &table->items[i]) > 0)
			return false;
	return true;
}

/* A label inside a function that has a size is no function of its own, and is dropped. */
void symtab_sort(struct symtab *table)
{
	uint64_t covered_until = 0;
	size_t kept = 0;

	if (!is_sorted(table))
		sort_array(table->items, table->count, sizeof(*table->items), compare_symbols);
	for (size_t i = 0; i < table->count; i++) {
		struct symbol symbol = table->items[i];

		if (symbol.is_label && i + 1 < table->count)
			symbol.size = MIN(symbol.size, table->items[i + 1].start - symbol.start);
		if (!symbol.is_label)
			covered_until = MAX(covered_until, symbol.start + symbol.size);
		if (!symbol.is_label || (symbol.start >= covered_until && symbol.size))
			table->items[kept++] = symbol;
	}
	table->count = kept;
}

static bool starts_by(const void *symbol, const void *address)
{
	return ((const struct symbol *)symbol)->start <= *(const uint64_t *)address;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t low = bisect(table->items, table->count, sizeof(*table->items), &address, starts_by);

	/* A small symbol can lie inside a large one. */
	for (size_t back = 1; back <= MIN(low, OVERLAPS_MAX); back++) {
		const struct symbol *symbol = &table->items[low - back];

		if (address - symbol->start < symbol->size)
			return symbol;
	}
	return NULL;
}

void symtab_free(struct symtab *table)
{
	for (size_t i = 0; i < table->block_count; i++)
		free(table->blocks[i]);
	free(table->blocks);
	free(table->items);
	*table = (struct symtab){ 0 };
}

/* The padding before a function, or the edge of a section, which would hide the function there. */
static bool is_kernel_marker(const char *name)
{
	return text_starts(name, "__pfx_") ||
	       (text_starts(name, "__") &&
		(text_ends(name, "_text_start") || text_ends(name, "_text_end")));
}

void symtab_read_kallsyms(struct symtab *table, FILE *file)
{
	char line[NAME_BYTES_MAX], *at;
	uint64_t last_global = 0;

	while (fgets(line, sizeof(line), file)) {
		uint64_t start = strtoull(line, &at, 16);

		/* The kernel shows every address as 0 to a user who may not see them. */
		if (!start || strlen(at) < 4 || at[0] != ' ' || !strchr("tTwW", at[1]) ||
		    at[2] != ' ')
			continue;

		bool is_loaded = strchr(at, '\t');

		at[3 + strcspn(at + 3, "\t\n")] = '\0';
		if (is_kernel_marker(at + 3))
			continue;

		/* Leaving out a global symbol's local aliases usually keeps the list in order. */
		bool is_lesser_alias = start == last_global && at[1] != 'T';

		last_global = at[1] == 'T' ? start : last_global;

		if (!is_lesser_alias)
			symtab_add(table,
				   (struct symbol){ .start = start,
						    .size = KERNEL_FUNCTION_MAX,
						    .is_label = true,
						    .is_loaded = is_loaded,
						    .rank = at[1] == 'T' },
				   at + 3);
	}
	symtab_sort(table);
}
