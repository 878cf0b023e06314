#include "symbols/runtimes/go_program.h"

#if HAVE_LIBDW

#include "symbols/elf_headers.h"
#include "symbols/runtimes/go_frames.h"

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

/* Every linker keeps this section of Go's data apart. */
static bool may_be_go(Elf *elf)
{
	return !elf_nextscn(elf, NULL) || elf_headers_name_section(elf, ".noptrdata");
}

static void find_relocations(struct go_image *image, Elf *elf)
{
	GElf_Shdr header;
	const Elf_Data *data =
		elf_getdata(elf_headers_find_section(elf, ".rela.dyn", &header), NULL);

	if (data && data->d_buf && data->d_type == ELF_T_RELA && image->word == sizeof(uint64_t) &&
	    (uintptr_t)data->d_buf % _Alignof(Elf64_Rela) == 0) {
		image->relocations = data->d_buf;
		image->relocation_count = data->d_size / sizeof(Elf64_Rela);
	}
}

static struct go_table *read_table(const struct elf_file *file, struct object_files *files,
				   Elf *elf, bool lines)
{
	if (!files->source.file || !may_be_go(elf))
		return NULL;

	const Elf64_Ehdr *wide = elf64_getehdr(elf);
	struct go_image image = { .file = file,
				  .source = &files->source,
				  .word = wide ? sizeof(uint64_t) : sizeof(uint32_t),
				  .allowance = target_file_allowance(files->source.file,
								     CODE_BYTES_MAX) };

	find_relocations(&image, elf);

	struct go_table *table = go_table_read(&image, lines);

	if (table)
		table->is_for_this_cpu = wide && wide->e_machine == OWN_MACHINE;
	if (table && lines)
		go_frames_read_trees(table, &image);
	if (image.error)
		object_files_refuse(files, files->path, image.error);
	return table;
}

struct go_table *go_program_read(const struct elf_file *file, struct object_files *files, Elf *elf)
{
	return read_table(file, files, elf, false);
}

static Elf *open_part(struct object_files *files, enum elf_part part, struct elf_copy *copy)
{
	return object_files_copy(files, part, copy) ? elf_begin(copy->fd, ELF_C_READ_MMAP, NULL)
						    : NULL;
}

struct go_table *go_program_read_lines(struct object_files *files)
{
	struct elf_file file = { 0 };
	struct go_table *table = NULL;
	struct elf_copy copy;

	elf_version(EV_CURRENT);

	Elf *elf = open_part(files, PART_IDENTITY, &copy);
	bool is_candidate = elf && may_be_go(elf);

	elf_end(elf);
	elf_copy_free(&copy);
	if (is_candidate && (elf = open_part(files, PART_SYMBOLS, &copy))) {
		elf_headers_read(&file, elf);
		table = read_table(&file, files, elf, true);
		elf_end(elf);
	}
	elf_file_free_headers(&file);
	elf_copy_free(&copy);
	return table;
}

#else

struct go_table *go_program_read_lines(UNUSED struct object_files *files)
{
	return NULL;
}

#endif
