#include "pmtop/symbols/elf_parts.h"

#include <elf.h>
#include <string.h>

#include "pmtop/base/text.h"

/* What follows .debug_ or .zdebug_, or else NULL. */
static const char *debug_name(const char *name)
{
	return text_starts(name, ".debug_") || text_starts(name, ".zdebug_") ? strchr(name, '_') + 1
									     : NULL;
}

static bool is_of_symbols(const char *name, uint32_t type)
{
	return (type == SHT_SYMTAB && text_equal(name, ".symtab")) ||
	       text_lists(".strtab,.dynsym,.dynstr,.rela.dyn,.rela.plt,.rela.iplt,.plt,.plt.got,"
			  ".plt.sec,.iplt,.eh_frame_hdr,.dynamic",
			  name);
}

bool elf_part_shows(enum elf_part part, const char *name, uint32_t type)
{
	if (type == SHT_NOBITS || !*name)
		return false;
	if (text_equal(name, ".gnu_debuglink") || (type == SHT_NOTE && text_starts(name, ".note")))
		return !text_equal(name, ".note.stapsdt");
	if (part == PART_SYMBOLS)
		return is_of_symbols(name, type);
	return part == PART_FRAMES && (text_lists(".eh_frame,.eh_frame_hdr", name) ||
				       text_equal(debug_name(name), "frame"));
}

enum debug_section elf_part_debug_section(enum elf_part part, const char *name, uint32_t type)
{
	static const char *const names[DEBUG_SECTION_COUNT][2] = {
		[DEBUG_INFO] = { "info", "info.dwo" },
		[DEBUG_ABBREV] = { "abbrev", "abbrev.dwo" },
		[DEBUG_LINE] = { "line", NULL },
		[DEBUG_LINE_STR] = { "line_str", NULL },
		[DEBUG_STR] = { "str", "str.dwo" },
		[DEBUG_STR_OFFSETS] = { "str_offsets", "str_offsets.dwo" },
		[DEBUG_ADDR] = { "addr", NULL },
		[DEBUG_RANGES] = { "ranges", NULL },
		[DEBUG_RNGLISTS] = { "rnglists", "rnglists.dwo" },
		[DEBUG_CU_INDEX] = { NULL, "cu_index" },
		[DEBUG_SUP] = { "sup", NULL }
	};
	const char *debug = debug_name(name);
	enum debug_section found = 0;

	if (!debug || (part != PART_LINES && part != PART_SPLIT_LINES) || type == SHT_NOBITS)
		return DEBUG_SECTION_COUNT;
	while (found < DEBUG_SECTION_COUNT &&
	       !text_equal(debug, names[found][part == PART_SPLIT_LINES]))
		found++;
	return found;
}
