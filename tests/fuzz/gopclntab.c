/*
 * The tables of a Go program. The first byte chooses the size of a word, and the input is one
 * segment that has both the code and the data.
 */
#include "fuzz.h"
#include "symbols/runtimes/go_frames.h"
#include "symbols/runtimes/go_rules.h"

#define ADDRESS 0x10000
#define ALLOWANCE (1 << 20)
#define ADDRESSES_MAX 256

static void look_up(const struct go_table *table, const struct symtab *symbols, uint64_t address)
{
	const struct symbol *symbol = symtab_find(symbols, address);
	struct unwind_rule rule = go_rule(table, address, symbol ? symbol->name : "");
	struct source_frames frames;

	go_frames_find(table, address, &frames);
	if (frames.count > INLINED_MAX || (rule.kind == UNWIND_SIMPLE && rule.cfa_offset < 0))
		abort();
	for (size_t i = 0; i < frames.count; i++)
		if (!frames.items[i].function != (i == frames.count - 1))
			abort();
	source_frames_free(&frames);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_segment segment = { .address = ADDRESS, .size = size, .is_writable = true };
	const struct elf_file file = { .segments = &segment, .segment_count = 1 };
	const struct elf_source source = { .image = data, .size = size };
	struct go_image image = { .file = &file,
				  .source = &source,
				  .word = size && *data == 4 ? 4 : 8,
				  .allowance = ALLOWANCE };
	struct go_table *table = go_table_read(&image, true);
	struct symtab symbols = { 0 };

	if (!table)
		return 0;

	struct code_range code = table->module.code;

	table->is_for_this_cpu = true;
	go_frames_read_trees(table, &image);
	go_table_add_symbols(table, &symbols, ALLOWANCE);
	symtab_sort(&symbols);
	for (size_t i = 0; i < symbols.count; i++)
		if (!code_range_has(code, symbols.items[i].start + symbols.items[i].size - 1))
			abort();
	for (uint64_t at = 0; at <= code.size; at += 1 + code.size / ADDRESSES_MAX)
		look_up(table, &symbols, code.start + at);
	symtab_free(&symbols);
	go_table_free(table);
	return 0;
}
