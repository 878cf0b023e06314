#if HAVE_LIBDW

#include "symbols/elf_headers.h"

#include <elfutils/libdwelf.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define SEGMENTS_MAX 64

/* A copy hides most sections, but has the whole table of their names. */
bool elf_headers_name_section(Elf *elf, const char *ending)
{
	size_t index;
	const Elf_Data *names =
		elf_getshdrstrndx(elf, &index) ? NULL : elf_rawdata(elf_getscn(elf, index), NULL);

	return names && names->d_buf &&
	       memmem(names->d_buf, names->d_size, ending, strlen(ending) + 1);
}

Elf_Scn *elf_headers_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, header);)
		if (text_equal(elf_strptr(elf, names, header->sh_name), name))
			return at;
	return NULL;
}

bool elf_headers_print_id(char out[BUILD_ID_TEXT], const void *id, ssize_t length)
{
	*out = '\0';
	for (ssize_t i = 0; length <= BUILD_ID_BYTES_MAX && i < length; i++)
		text_append(out, BUILD_ID_TEXT, "%02x", ((const unsigned char *)id)[i]);
	return *out;
}

static char *read_build_id(Elf *elf)
{
	const void *id = NULL;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
	char text[BUILD_ID_TEXT];

	return elf_headers_print_id(text, id, length) ? xstrdup(text) : NULL;
}

static char *read_soname(Elf *elf)
{
	GElf_Shdr header = { 0 };
	GElf_Dyn entry;
	Elf_Data *data = elf_getdata(elf_headers_find_section(elf, ".dynamic", &header), NULL);

	for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag != DT_SONAME)
			continue;

		const char *name = elf_strptr(elf, header.sh_link, (size_t)entry.d_un.d_val);

		return name && *name ? xstrndup(name, NAME_MAX) : NULL;
	}
	return NULL;
}

void elf_headers_read(struct elf_file *file, Elf *elf)
{
	GElf_Phdr segment;
	GElf_Ehdr header;

	file->entry = gelf_getehdr(elf, &header) ? header.e_entry : 0;
	file->build_id = read_build_id(elf);
	file->soname = read_soname(elf);
	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			APPEND(file->segments, file->segment_count,
			       (struct elf_segment){ segment.p_offset, segment.p_vaddr,
						     segment.p_filesz, segment.p_flags & PF_W });
}

#endif
