#include "pmtop/profile/source_lines.h"

#if HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/profile/debug_file.h"

struct source_lines {
	Elf *elf;
	Dwarf *dwarf;
};

static struct source_lines *read_dwarf(int fd)
{
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	Dwarf_CU *unit;

	/* A file that has only .debug_frame has no units. */
	if (!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL)) {
		dwarf_end(dwarf);
		elf_end(elf);
		return NULL;
	}
	elf_cntl(elf, ELF_C_FDDONE);
	return xmemdup(&(struct source_lines){ elf, dwarf }, sizeof(struct source_lines));
}

struct source_lines *source_lines_read(int fd, const char *root, const char *path)
{
	elf_version(EV_CURRENT);

	struct source_lines *self = read_dwarf(fd);
	int debug_fd = self ? -1 : debug_file_open(fd, root, path);

	if (debug_fd >= 0) {
		self = read_dwarf(debug_fd);
		close(debug_fd);
	}
	return self;
}

void source_lines_free(struct source_lines *self)
{
	if (!self)
		return;
	dwarf_end(self->dwarf);
	elf_end(self->elf);
	free(self);
}

/* clang writes no index of addresses, and then each unit has to be asked. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *die)
{
	if (dwarf_addrdie(dwarf, address, die) && dwarf_haspc(die, address) > 0)
		return true;
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL) == 0;)
		if (dwarf_haspc(die, address) > 0)
			return true;
	return false;
}

static char *find_inlined(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Die *scopes = NULL;
	int count = dwarf_getscopes(unit, address, &scopes);
	const char *name = NULL;

	for (int i = 0; i < count && !name && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++)
		if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine)
			name = dwarf_diename(&scopes[i]);
	free(scopes);
	return name ? text_clean(xstrdup(name)) : NULL;
}

struct source_line source_lines_find(struct source_lines *self, uint64_t address)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	int number;
	Dwarf_Line *line = self && find_unit(self->dwarf, address, &unit)
				   ? dwarf_getsrc_die(&unit, address)
				   : NULL;
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;

	if (!file || dwarf_lineno(line, &number) || number <= 0)
		return (struct source_line){ 0 };

	const char *folder =
		*file == '/' ? NULL
			     : dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	bool joins = folder && *folder == '/';

	return (struct source_line){ text_clean(xasprintf("%s%s%s", joins ? folder : "",
							  joins ? "/" : "", file)),
				     (unsigned)number, find_inlined(&unit, address) };
}

#else

struct source_lines *source_lines_read(UNUSED int fd, UNUSED const char *root,
				       UNUSED const char *path)
{
	return NULL;
}

void source_lines_free(UNUSED struct source_lines *self)
{
}

struct source_line source_lines_find(UNUSED struct source_lines *self, UNUSED uint64_t address)
{
	return (struct source_line){ 0 };
}

#endif
