/* perf-PID.map, kallsyms and /proc/PID/maps. */
#include "fuzz.h"
#include "pmtop/profile/address_maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	FILE *file = fmemopen(text, size + 1, "r");
	struct symtab table = { 0 };
	struct address_maps maps = { 0 };

	symtab_read_jit(&table, file);
	rewind(file);
	symtab_read_kallsyms(&table, file);
	for (size_t i = 0; i < table.count; i++) {
		const struct symbol *found = symtab_find(&table, table.items[i].start + 1);

		if (found && found->start > table.items[i].start + 1)
			abort();
	}
	rewind(file);
	address_maps_parse(&maps, 1, file);
	address_maps_free(&maps);
	symtab_free(&table);
	fclose(file);
	free(text);
	return 0;
}
