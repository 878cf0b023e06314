/* perf-PID.map, kallsyms, /proc/PID/maps, the headers of an ELF file, and a name to shorten. */
#include "fuzz.h"
#include "pmtop/base/text.h"
#include "pmtop/symbols/runtimes/jit_map.h"
#include "pmtop/view/profile/symbol.h"
#include "sources/sampler/mappings.h"

#define NO_SUCH_PID 0x40000000
#define ALLOWANCE (1 << 20)

static void copy_each_part(const uint8_t *data, size_t size)
{
	const struct elf_source source = { .image = data, .size = size, .allowance = ALLOWANCE };
	struct elf_copy copy;

	for (enum elf_part part = PART_IDENTITY; part <= PART_SPLIT_LINES; part++) {
		if (!elf_copy_read(&copy, &source, part) && copy.size > ALLOWANCE)
			abort();
		elf_copy_free(&copy);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	FILE *file = fmemopen(text, size + 1, "r");
	struct symtab table = { 0 };
	struct stack_frames frames = { 0 };
	struct object_table objects = { .frames = &frames };
	struct mappings *mappings = mappings_new();
	struct jit_map *jit = jit_map_new(&frames, &objects.refusals, NO_SUCH_PID, NO_SUCH_PID, 0);
	char shortened[SYMBOL_TEXT];

	copy_each_part(data, size);
	jit_map_parse(jit, file);
	jit_map_name(jit, strtoull(text, NULL, 16), 0);
	jit_map_free(jit);
	rewind(file);
	symtab_read_kallsyms(&table, file);
	for (size_t i = 0; i < table.count; i++) {
		const struct symbol *found = symtab_find(&table, table.items[i].start + 1);

		if (found && found->start > table.items[i].start + 1)
			abort();
	}
	rewind(file);
	mappings_parse(&mappings, &objects, NO_SUCH_PID, file);
	for (size_t i = 1; i < mappings->count; i++)
		if (mappings->items[i].start < mappings->items[i - 1].end)
			abort();
	mappings_unref(mappings);
	object_table_free(&objects);
	if (text_width(symbol_shorten(text_clean(text), (int)size % 40, shortened)) >
	    (int)size % 40)
		abort();
	symtab_free(&table);
	fclose(file);
	free(text);
	return 0;
}
