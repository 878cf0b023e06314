#include "pmtop/symbols/source_lines.h"

#if HAVE_LIBDW

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define DEPTH_MAX 64
#define NAME_BYTES_MAX 4096

struct source_lines {
	Elf *elf;
	Dwarf *dwarf;
	struct source_lines *alt; /* what dwz has moved to another file, or NULL */
};

static struct source_lines *read_dwarf(const struct elf_copy *copy)
{
	Elf *elf = elf_begin(copy->fd, ELF_C_READ_MMAP, NULL);
	Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (!dwarf) {
		elf_end(elf);
		return NULL;
	}
	elf_cntl(elf, ELF_C_FDDONE);
	return xmemdup(&(struct source_lines){ elf, dwarf, NULL }, sizeof(struct source_lines));
}

/* Asking for a unit's split part, in the last argument, would make libdw open a .dwo file. */
static bool next_unit(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *die)
{
	return dwarf_get_units(dwarf, *unit, unit, NULL, NULL, die, NULL) == 0;
}

static struct source_lines *read_units(struct object_files *files, const struct elf_copy *copy)
{
	struct source_lines *self = read_dwarf(copy);
	struct elf_copy alt;

	if (!self || !next_unit(self->dwarf, &(Dwarf_CU *){ NULL }, NULL)) {
		source_lines_free(self);
		return NULL;
	}
	if (debug_file_copy_alt(files, &copy->alt_link, &alt) && (self->alt = read_dwarf(&alt)))
		dwarf_setalt(self->dwarf, self->alt->dwarf);
	elf_copy_free(&alt);
	return self;
}

struct source_lines *source_lines_read(struct object_files *files)
{
	struct elf_copy own, debug = { .fd = -1 };
	struct source_lines *self = NULL;

	elf_version(EV_CURRENT);
	if (object_files_copy(files, PART_LINES, &own) && !(self = read_units(files, &own)) &&
	    debug_file_copy(files, &own, PART_LINES, &debug))
		self = read_units(files, &debug);
	elf_copy_free(&debug);
	elf_copy_free(&own);
	return self;
}

void source_lines_free(struct source_lines *self)
{
	if (!self)
		return;
	dwarf_end(self->dwarf);
	elf_end(self->elf);
	source_lines_free(self->alt);
	free(self);
}

/* clang writes no index of addresses, and then each unit has to be asked. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *die)
{
	if (dwarf_addrdie(dwarf, address, die) && dwarf_haspc(die, address) > 0)
		return true;
	for (Dwarf_CU *unit = NULL; next_unit(dwarf, &unit, die);)
		if (dwarf_haspc(die, address) > 0)
			return true;
	return false;
}

/* Moves to the child that has the address, which may be inside namespaces. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address, unsigned depth)
{
	Dwarf_Die child;

	for (int end = depth == DEPTH_MAX || dwarf_child(scope, &child); !end;
	     end = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_namespace || tag == DW_TAG_module
			    ? enter_scope(&child, address, depth + 1)
			    : dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

/* dwarf_getscopes() leaks when a function's origin is in a file that was not read. */
static char *find_inlined(const Dwarf_Die *unit, uint64_t address)
{
	const char *name = NULL;

	for (Dwarf_Die scope = *unit; enter_scope(&scope, address, 0);)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine && dwarf_diename(&scope))
			name = dwarf_diename(&scope);
	return name ? text_clean(xstrndup(name, NAME_BYTES_MAX)) : NULL;
}

static bool is_system_header(const char *file)
{
	return text_starts(file, "/usr/include/") || text_starts(file, "/usr/lib/") ||
	       text_starts(file, "/rustc/") || strstr(file, "/include/c++/");
}

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

/* Moves to the innermost of the inlined calls that is in no system header, if there is one. */
static void find_own_call(Dwarf_Die *unit, uint64_t address, const char **file, int *number)
{
	Dwarf_Files *files;
	Dwarf_Word index, line;

	if (dwarf_getsrcfiles(unit, &files, NULL))
		return;
	for (Dwarf_Die scope = *unit; enter_scope(&scope, address, 0);) {
		const char *caller = read_number(&scope, DW_AT_call_file, &index)
					     ? dwarf_filesrc(files, (size_t)index, NULL, NULL)
					     : NULL;

		if (caller && !is_system_header(caller) &&
		    read_number(&scope, DW_AT_call_line, &line) && line && line <= INT32_MAX) {
			*file = caller;
			*number = (int)line;
		}
	}
}

struct frame_source source_lines_find(struct source_lines *self, uint64_t address, bool own_code)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	int number;
	Dwarf_Line *line = self && find_unit(self->dwarf, address, &unit)
				   ? dwarf_getsrc_die(&unit, address)
				   : NULL;
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;

	if (!file || dwarf_lineno(line, &number) || number <= 0)
		return (struct frame_source){ 0 };
	if (own_code && is_system_header(file))
		find_own_call(&unit, address, &file, &number);

	const char *folder =
		*file == '/' ? NULL
			     : dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	bool joins = folder && *folder == '/';

	return (struct frame_source){ .file = text_clean(xasprintf("%.4096s%s%.4096s",
								   joins ? folder : "",
								   joins ? "/" : "", file)),
				      .line = (unsigned)number,
				      .inlined = own_code ? NULL : find_inlined(&unit, address) };
}

/* PLACEHOLDER: right only for simple programs. */
struct source_frames source_lines_frames(struct source_lines *self, uint64_t address)
{
	struct frame_source leaf = source_lines_find(self, address, false);
	struct source_frames frames = { 0 };
	Dwarf_Die unit, scopes[DEPTH_MAX];
	Dwarf_Files *files;
	Dwarf_Word index = 0, line = leaf.line;
	size_t count = 0;

	free(leaf.inlined);
	if (!leaf.file || !find_unit(self->dwarf, address, &unit) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return frames;
	for (Dwarf_Die scope = unit; count < DEPTH_MAX && enter_scope(&scope, address, 0);)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine && dwarf_diename(&scope))
			scopes[count++] = scope;
	while (count--) {
		APPEND(frames.items, frames.count,
		       (struct source_frame){ xstrdup(dwarf_diename(&scopes[count])), leaf.file,
					      (unsigned)line });
		read_number(&scopes[count], DW_AT_call_file, &index);
		read_number(&scopes[count], DW_AT_call_line, &line);
		leaf.file = xstrdup(dwarf_filesrc(files, (size_t)index, NULL, NULL));
	}
	APPEND(frames.items, frames.count,
	       (struct source_frame){ NULL, leaf.file, (unsigned)line });
	return frames;
}

#else

struct source_frames source_lines_frames(UNUSED struct source_lines *self, UNUSED uint64_t address)
{
	return (struct source_frames){ 0 };
}

struct source_lines *source_lines_read(UNUSED struct object_files *files)
{
	return NULL;
}

void source_lines_free(UNUSED struct source_lines *self)
{
}

struct frame_source source_lines_find(UNUSED struct source_lines *self, UNUSED uint64_t address,
				      UNUSED bool own_code)
{
	return (struct frame_source){ 0 };
}

#endif
