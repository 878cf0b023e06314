#include "pmtop/symbols/elf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/runtimes/go_table.h"

void elf_file_free(struct elf_file *file)
{
	symtab_free(&file->symbols);
	symtab_free(&file->variables);
	go_table_free(file->go);
	elf_file_free_headers(file);
	*file = (struct elf_file){ 0 };
}

#if HAVE_LIBDW

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <lzma.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "symbols/elf_headers.h"
#include "symbols/fde_index.h"
#include "symbols/plt.h"
#include "symbols/runtimes/go_program.h"

#define NAME_SHARING_MAX 4 /* symbols can share a name, and each gets a copy of it */
#define UNPACKED_START ((size_t)64 << 10)
#define UNPACKER_BYTES_MAX (UINT64_C(128) << 20)

struct elf_reader {
	struct object_files *files;
	struct elf_copy copy;
	bool lacks_symbols; /* it has only those that it exports, and no debug file */
	bool sought_debug_file, has_dwarf;
	uint64_t name_room;
	struct symtab *variables;  /* NULL if they are not wanted */
	const struct go_table *go; /* or NULL */
	Elf *elf;
	struct fde_table functions; /* even those that have no symbol */
};

static bool has_dwarf(Elf *elf)
{
	return elf_headers_name_section(elf, "debug_info") ||
	       elf_headers_name_section(elf, "debug_line");
}

static bool copy_has_dwarf(const struct elf_copy *copy)
{
	Elf *elf = elf_begin(copy->fd, ELF_C_READ_MMAP, NULL);
	bool found = elf && has_dwarf(elf);

	elf_end(elf);
	return found;
}

/* One that is refused counts too, so that whoever wants its lines is told why. */
static void probe_debug_file(struct elf_reader *reader)
{
	struct refusals refusals = { 0 };
	struct object_files files = *reader->files;
	struct elf_copy debug;

	files.refusals = &refusals;
	reader->has_dwarf = debug_file_copy(&files, &reader->copy, PART_IDENTITY, &debug)
				    ? copy_has_dwarf(&debug)
				    : refusals.count > 0;
	elf_copy_free(&debug);
	refusals_free(&refusals);
}

static int find_debug_file(UNUSED Dwfl_Module *module, void **userdata, UNUSED const char *name,
			   UNUSED Dwarf_Addr base, UNUSED const char *file, UNUSED const char *link,
			   UNUSED GElf_Word checksum, UNUSED char **found)
{
	struct elf_reader *reader = *userdata;
	size_t refused = reader->files->refusals->count;
	struct elf_copy debug;
	bool has_debug = debug_file_copy(reader->files, &reader->copy, PART_SYMBOLS, &debug);
	int fd = has_debug ? fcntl(debug.fd, F_DUPFD_CLOEXEC, 0) : -1;

	reader->lacks_symbols = !has_debug;
	reader->sought_debug_file = true;
	reader->has_dwarf |=
		has_debug ? copy_has_dwarf(&debug) : reader->files->refusals->count > refused;
	reader->name_room += NAME_SHARING_MAX * debug.size;
	elf_copy_free(&debug);
	return fd;
}

/* The most that a symbol without a size can cover; 0 if it is not in code. */
static uint64_t room_after(const struct elf_reader *reader, Elf *owner, GElf_Word index,
			   uint64_t address)
{
	GElf_Shdr section;

	if (!gelf_getshdr(elf_getscn(owner, index), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return 0;
	return subtract_capped(MIN(section.sh_addr + section.sh_size,
				   fde_table_next_start(&reader->functions, address)),
			       address);
}

/* Among aliases: sized before unsized, then the fewest leading underscores, then global. */
static unsigned rank_of(const GElf_Sym *symbol, const char *name)
{
	return (symbol->st_size ? 64U : 0U) + 2 * (8 - (unsigned)MIN(strspn(name, "_"), 8)) +
	       (GELF_ST_BIND(symbol->st_info) == STB_GLOBAL);
}

/* Assembly without a .type line has symbols of no type. Arm marks code and data with $x and $d. */
static bool may_be_code(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	return name && *name && symbol->st_shndx != SHN_UNDEF &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC ||
		(type == STT_NOTYPE && *name != '$' && !text_starts(name, ".L") &&
		 !text_starts(name, "__start_")));
}

static bool is_variable(const GElf_Sym *symbol, const char *name)
{
	return name && *name && symbol->st_size && symbol->st_shndx != SHN_UNDEF &&
	       symbol->st_shndx != SHN_ABS && GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

/*
 * Go's table has the name that Go's own tools show, and that stays when the program is stripped.
 * Its linker also names each section of C code that it takes in, as in main(.text).
 */
static bool yields_to_go(const struct elf_reader *reader, uint64_t address, const char *name)
{
	struct go_function function;

	return go_table_find(reader->go, address, &function) &&
	       (function.code.start == address || strstr(name, "(.text"));
}

static void add_symbols(struct symtab *functions, struct elf_reader *reader, Dwfl_Module *module)
{
	GElf_Addr bias;

	if (!dwfl_module_getelf(module, &bias))
		return;
	for (int i = dwfl_module_getsymtab(module); i-- > 0;) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		Elf *owner;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section,
							   &owner, NULL);
		struct symtab *table = may_be_code(&symbol, name)   ? functions
				       : is_variable(&symbol, name) ? reader->variables
								    : NULL;

		if (!table || yields_to_go(reader, address - bias, name))
			continue;
		if (symtab_is_full(table) || symtab_name_bytes(table) > reader->name_room) {
			object_files_refuse(reader->files, reader->files->path, -EFBIG);
			return;
		}

		uint64_t size = symbol.st_size ? symbol.st_size
					       : room_after(reader, owner, section, address - bias);

		if (size)
			symtab_add(table,
				   (struct symbol){ .start = address - bias,
						    .size = size,
						    .is_label = !symbol.st_size,
						    .rank = rank_of(&symbol, name) },
				   name);
	}
}

/* libdwfl knows all the places for symbols, such as the dynamic segment of a file without sections.
 */
static void read_symbols(struct symtab *table, struct elf_reader *reader,
			 const struct elf_copy *copy)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file,
						  .section_address = dwfl_offline_section_address };
	Dwfl *session = dwfl_begin(&callbacks);
	int fd = fcntl(copy->fd, F_DUPFD_CLOEXEC, 0);
	Dwfl_Module *module =
		session && fd >= 0 ? dwfl_report_elf(session, "", "", fd, 0, true) : NULL;
	void **userdata;

	reader->name_room += NAME_SHARING_MAX * copy->size;
	if (module) {
		dwfl_report_end(session, NULL, NULL);
		dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL);
		*userdata = reader;
		add_symbols(table, reader, module);
	} else {
		close_if_open(&fd);
	}
	dwfl_end(session);
}

/* The caller frees out->data either way. */
static int unpack(const struct elf_bytes *packed, uint64_t allowance, struct elf_bytes *out)
{
	lzma_ret result = LZMA_BUF_ERROR;

	for (size_t room = UNPACKED_START; result == LZMA_BUF_ERROR; room *= 4) {
		uint64_t memory = UNPACKER_BYTES_MAX;
		size_t used = 0;

		room = (size_t)MIN(room, allowance);
		*out = (struct elf_bytes){ xresize(out->data, 1, room + 1), 0 };
		result = lzma_stream_buffer_decode(&memory, 0, NULL, (const uint8_t *)packed->data,
						   &used, packed->size, (uint8_t *)out->data,
						   &out->size, room);
		if (result == LZMA_MEMLIMIT_ERROR ||
		    (result == LZMA_BUF_ERROR && room == allowance))
			return -EFBIG;
	}
	return result == LZMA_OK ? 0 : -ENOEXEC;
}

/* Some distributions leave a stripped file its symbols, as a small ELF file packed with xz. */
static void read_packed_symbols(struct symtab *table, struct elf_reader *reader)
{
	struct elf_bytes image = { 0 };
	struct elf_copy copy = { .fd = -1 };
	int error = unpack(&reader->copy.packed_symbols, reader->copy.allowance, &image);

	if (!error)
		error = elf_copy_read(&copy,
				      &(struct elf_source){ .image = image.data,
							    .size = image.size,
							    .allowance = reader->copy.allowance },
				      PART_SYMBOLS);
	free(image.data);
	if (!error)
		read_symbols(table, reader, &copy);
	else if (error != -ENOEXEC)
		object_files_refuse(reader->files, reader->files->path, error);
	elf_copy_free(&copy);
}

static void read_go_symbols(struct elf_file *file, struct elf_reader *reader)
{
	reader->go = file->go = go_program_read(file, reader->files, reader->elf);
	if (!file->go)
		return;
	reader->name_room += NAME_SHARING_MAX * file->go->sections[GO_NAMES].size;
	if (!go_table_add_symbols(file->go, &file->symbols, reader->name_room))
		object_files_refuse(reader->files, reader->files->path, -EFBIG);
	go_table_drop(file->go, GO_NAMES);
	file->is_all_go = !elf_headers_name_section(reader->elf, ".eh_frame") &&
			  elf_nextscn(reader->elf, NULL);
}

static void read_file(struct elf_file *file, struct elf_reader *reader)
{
	elf_headers_read(file, reader->elf);
	reader->functions = fde_table_of(reader->elf);
	reader->has_dwarf = has_dwarf(reader->elf);
	file->has_loose_labels =
		!reader->functions.entries || elf_headers_name_section(reader->elf, "debug_frame");
	read_go_symbols(file, reader);
	read_symbols(&file->symbols, reader, &reader->copy);
	if (!file->go && !reader->has_dwarf && !reader->sought_debug_file)
		probe_debug_file(reader);
	file->has_debug_info = file->go || reader->has_dwarf;
	if (reader->lacks_symbols && reader->copy.packed_symbols.data)
		read_packed_symbols(&file->symbols, reader);
	symtab_sort(&file->symbols);
	plt_add_symbols(&file->symbols, reader->elf);
	symtab_sort(&file->symbols);
	symtab_sort(&file->variables);
}

void elf_file_read(struct elf_file *file, struct object_files *files, bool variables)
{
	struct elf_reader reader = { .files = files,
				     .name_room = UNPACKED_START,
				     .variables = variables ? &file->variables : NULL };

	elf_version(EV_CURRENT);
	if (object_files_copy(files, PART_SYMBOLS, &reader.copy) &&
	    (reader.elf = elf_begin(reader.copy.fd, ELF_C_READ_MMAP, NULL))) {
		read_file(file, &reader);
		elf_end(reader.elf);
	}
	elf_copy_free(&reader.copy);
}

#else

void elf_file_read(UNUSED struct elf_file *file, UNUSED struct object_files *files,
		   UNUSED bool variables)
{
}

#endif
