#if HAVE_LIBDW

#include "symbols/fde_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define SEGMENTS_MAX 64
#define LISTED_MAX 4000000
#define AUGMENTATION_MAX 8
#define CIE_BYTES_MAX 4096 /* each FDE can have one read again */
#define ENCODING_FORMAT 0x0f

/* Both are distances from the table's base. */
struct table_entry {
	int32_t start, fde;
};

struct frame_section {
	const unsigned char *identity; /* of the ELF file */
	Elf_Data data;
	uint64_t address;
	bool is_eh_frame;
};

struct fde_index {
	struct fde_table table;
	struct frame_section frames; /* that the table refers to */
	struct code_range *listed;   /* the others, in order */
	size_t listed_count;
};

static const char *bytes_at(Elf *elf, uint64_t offset, uint64_t size)
{
	size_t file_size = 0;
	const char *file = elf_rawfile(elf, &file_size);

	return file && offset <= file_size && size <= file_size - offset ? file + offset : NULL;
}

struct fde_table fde_table_of(Elf *elf)
{
	static const char usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
				      DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	GElf_Phdr segment;
	struct {
		char encodings[sizeof(usual)];
		int32_t frames;
		uint32_t count;
	} header;

	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &segment); i++) {
		const char *bytes = bytes_at(elf, segment.p_offset, segment.p_filesz);

		if (segment.p_type != PT_GNU_EH_FRAME || !bytes ||
		    segment.p_filesz < sizeof(header) || memcmp(bytes, usual, sizeof(usual)) != 0)
			continue;
		memcpy(&header, bytes, sizeof(header));
		return (struct fde_table){
			.entries = bytes + sizeof(header),
			.count = (size_t)MIN(header.count, (segment.p_filesz - sizeof(header)) /
								   sizeof(struct table_entry)),
			.base = segment.p_vaddr,
			.frames = segment.p_vaddr + sizeof(usual) + (uint64_t)header.frames
		};
	}
	return (struct fde_table){ 0 };
}

/* The table may not be aligned. */
static struct table_entry entry_at(const void *entries, size_t index)
{
	struct table_entry entry;

	memcpy(&entry, (const char *)entries + index * sizeof(entry), sizeof(entry));
	return entry;
}

static bool entry_starts_by(const void *entry, const void *distance)
{
	return entry_at(entry, 0).start <= *(const int64_t *)distance;
}

static size_t entries_by(const struct fde_table *table, uint64_t address)
{
	int64_t distance = (int64_t)(address - table->base);

	return bisect(table->entries, table->count, sizeof(struct table_entry), &distance,
		      entry_starts_by);
}

uint64_t fde_table_next_start(const struct fde_table *table, uint64_t address)
{
	size_t next = entries_by(table, address);

	return next == table->count ? UINT64_MAX
				    : table->base + (uint64_t)entry_at(table->entries, next).start;
}

/* Reads a number in one of the formats that compilers use for addresses, and moves past it. */
static bool take_number(const struct frame_section *section, uint8_t encoding, const uint8_t **at,
			const uint8_t *end, uint64_t *number)
{
	uint8_t format = encoding & ENCODING_FORMAT;
	bool is_wide = format == DW_EH_PE_udata8 || format == DW_EH_PE_sdata8 ||
		       (format == DW_EH_PE_absptr && section->identity[EI_CLASS] == ELFCLASS64);
	uint32_t narrow;
	ptrdiff_t size = is_wide ? sizeof(*number) : sizeof(narrow);

	if (end - *at < size || (!is_wide && format != DW_EH_PE_absptr &&
				 format != DW_EH_PE_udata4 && format != DW_EH_PE_sdata4))
		return false;
	if (is_wide) {
		memcpy(number, *at, sizeof(*number));
	} else {
		memcpy(&narrow, *at, sizeof(narrow));
		*number = format == DW_EH_PE_sdata4 ? (uint64_t)(int32_t)narrow : narrow;
	}
	*at += size;
	return true;
}

/* Returns 0 with an entry, 1 at the end, or else -1. *next moves on if the entry can be skipped. */
static int read_entry(const struct frame_section *section, uint64_t offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	Elf_Data data = section->data;

	*next = offset;
	return offset >= data.d_size ? 1
				     : dwarf_next_cfi(section->identity, &data,
						      section->is_eh_frame, offset, next, entry);
}

/* How the FDEs of a common information entry (CIE) give their addresses; or DW_EH_PE_omit. */
static uint8_t encoding_of(const struct frame_section *section, uint64_t cie_offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	uint64_t personality;
	struct frame_section start = *section;

	start.data.d_size = (size_t)MIN(start.data.d_size, add_capped(cie_offset, CIE_BYTES_MAX));
	if (read_entry(&start, cie_offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;

	const char *letters = entry.cie.augmentation;

	if (*letters != 'z')
		return *letters && !text_equal(letters, "S") ? DW_EH_PE_omit : DW_EH_PE_absptr;

	const uint8_t *at = entry.cie.augmentation_data,
		      *end = at + entry.cie.augmentation_data_size;

	for (size_t i = 1; i < AUGMENTATION_MAX && letters[i] && at < end; i++) {
		uint8_t encoding = strchr("LPR", letters[i]) ? *at++ : 0;

		if (letters[i] == 'R')
			return encoding;
		if (letters[i] == 'P' && !take_number(section, encoding, &at, end, &personality))
			return DW_EH_PE_omit;
	}
	return DW_EH_PE_absptr;
}

/* The linker leaves the FDE of a function that it has dropped at address 0. */
static struct code_range range_of(const struct frame_section *section, const Dwarf_FDE *fde,
				  uint8_t encoding)
{
	const uint8_t *at = fde->start;
	int relative_to = encoding & ~ENCODING_FORMAT;
	struct code_range range;

	if ((relative_to && relative_to != DW_EH_PE_pcrel) ||
	    !take_number(section, encoding, &at, fde->end, &range.start) ||
	    !take_number(section, encoding, &at, fde->end, &range.size) || !range.start)
		return (struct code_range){ 0 };
	if (relative_to)
		range.start += section->address +
			       (uint64_t)(fde->start - (const uint8_t *)section->data.d_buf);
	return range;
}

static void list_section(struct fde_index *self, const struct frame_section *section)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next, cie = UINT64_MAX;
	uint8_t encoding = DW_EH_PE_omit;

	for (uint64_t offset = 0; self->listed_count < LISTED_MAX; offset = next) {
		int result = read_entry(section, offset, &next, &entry);

		if (result > 0 || next <= offset)
			break;
		if (result || dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie)
			encoding = encoding_of(section, cie = entry.fde.CIE_pointer);

		struct code_range range = range_of(section, &entry.fde, encoding);

		if (range.size)
			APPEND(self->listed, self->listed_count, range);
	}
}

/* A static program may have no table, and .debug_frame never has one. */
static void list_sections(struct fde_index *self, Elf *elf)
{
	size_t names;
	GElf_Shdr header;
	bool has_eh_frame = self->table.entries, has_debug_frame = false;

	if (elf_getshdrstrndx(elf, &names))
		return;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);
		bool is_eh_frame = text_equal(name, ".eh_frame");
		bool *is_listed = is_eh_frame ? &has_eh_frame : &has_debug_frame;

		if (*is_listed || !name || !(is_eh_frame || text_ends(name, "debug_frame")) ||
		    header.sh_flags & SHF_COMPRESSED)
			continue;

		const Elf_Data *data = elf_getdata(at, NULL);

		*is_listed = true;
		if (data && data->d_buf)
			list_section(self, &(struct frame_section){ self->frames.identity, *data,
								    header.sh_addr, is_eh_frame });
	}
}

/* It goes by the segments, as the file may have no sections. */
static void find_frames(struct fde_index *self, Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &segment); i++) {
		const char *bytes = bytes_at(elf, segment.p_offset, segment.p_filesz);
		uint64_t into = self->table.frames - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && bytes && into < segment.p_filesz)
			self->frames.data =
				(Elf_Data){ .d_buf = (char *)bytes + into,
					    .d_size = (size_t)(segment.p_filesz - into) };
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

struct fde_index *fde_index_new(Elf *elf)
{
	struct fde_index *self = xcalloc(1, sizeof(*self));

	self->table = fde_table_of(elf);
	self->frames = (struct frame_section){ .identity = (unsigned char *)elf_getident(elf, NULL),
					       .address = self->table.frames,
					       .is_eh_frame = true };
	if (self->table.entries)
		find_frames(self, elf);
	list_sections(self, elf);
	sort_array(self->listed, self->listed_count, sizeof(*self->listed), compare_ranges);
	return self;
}

void fde_index_free(struct fde_index *self)
{
	if (self)
		free(self->listed);
	free(self);
}

static struct code_range last_in_table(const struct fde_index *self, uint64_t address)
{
	const struct fde_table *table = &self->table;
	size_t count = entries_by(table, address);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!count)
		return (struct code_range){ 0 };

	uint64_t fde = table->base + (uint64_t)entry_at(table->entries, count - 1).fde;

	if (read_entry(&self->frames, fde - table->frames, &next, &entry) ||
	    dwarf_cfi_cie_p(&entry))
		return (struct code_range){ 0 };
	return range_of(&self->frames, &entry.fde,
			encoding_of(&self->frames, entry.fde.CIE_pointer));
}

static bool range_starts_by(const void *range, const void *address)
{
	return ((const struct code_range *)range)->start <= *(const uint64_t *)address;
}

struct code_range fde_index_find(const struct fde_index *self, uint64_t address)
{
	struct code_range range = last_in_table(self, address);
	size_t count = bisect(self->listed, self->listed_count, sizeof(*self->listed), &address,
			      range_starts_by);

	if (!code_range_has(range, address) && count)
		range = self->listed[count - 1];
	return code_range_has(range, address) ? range : (struct code_range){ 0 };
}

#endif
