#include "pmtop/symbols/elf_copy.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "symbols/elf_section.h"

#define CHUNK_SIZE ((size_t)256 << 10)
#define SMALL_SIZE (UINT64_C(512) << 10) /* of debug information that isn't worth a descriptor */
#define LINE_WEIGHT 16
#define COMPRESS_ZSTD 2	   /* ELFCOMPRESS_ZSTD, which older headers lack */
#define GNU_HEADER_SIZE 12 /* of .zdebug: "ZLIB", and the size */
#define OWN_BYTE_ORDER (__BYTE_ORDER == __LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)

/* A member of a header of either class. */
#define MEMBER(self, type, header, name)                                                           \
	((self)->wide ? ((const Elf64_##type *)(header))->name                                     \
		      : ((const Elf32_##type *)(header))->name)
#define SIZE_OF(self, type) ((self)->wide ? sizeof(Elf64_##type) : sizeof(Elf32_##type))

struct extent {
	uint64_t offset, size;
};

/* The parts that say what the rest is. They are read once, changed, and written last. */
enum {
	FILE_HEADER,
	SEGMENTS,
	SECTIONS,
	NAMES,
	TABLE_COUNT
};

struct copying {
	const struct elf_source *source;
	struct elf_copy *copy;
	enum elf_part part;
	uint64_t file_size, copy_end;
	bool wide;
	struct extent extents[TABLE_COUNT];
	char *tables[TABLE_COUNT];
	bool has_eh_frame;
	int error; /* once it is set, no step does anything */
};

static void fail(struct copying *self, int error)
{
	self->error = self->error ? self->error : error;
}

static bool reserve(struct copying *self, uint64_t size)
{
	if (size > self->copy->allowance)
		fail(self, -EFBIG);
	if (self->error)
		return false;
	self->copy->allowance -= size;
	self->copy->size += size;
	return true;
}

static bool is_inside(const struct copying *self, struct extent extent)
{
	return extent.offset <= self->file_size && extent.size <= self->file_size - extent.offset;
}

static void read_extent(struct copying *self, struct extent extent, void *out)
{
	const struct target_file *file = self->source->file;

	if (!is_inside(self, extent))
		fail(self, -ENOEXEC);
	if (self->error)
		return;
	if (!file || extent.offset + extent.size <= file->head_size)
		memcpy(out, (const char *)(file ? file->head : self->source->image) + extent.offset,
		       (size_t)extent.size);
	else
		fail(self,
		     target_file_read(self->source->file, out, (size_t)extent.size, extent.offset));
}

static char *load(struct copying *self, struct extent extent)
{
	char *bytes = reserve(self, extent.size) ? xcalloc((size_t)extent.size + 1, 1) : NULL;

	if (bytes)
		read_extent(self, extent, bytes);
	return bytes;
}

static void write_extent(struct copying *self, struct extent extent, const void *bytes)
{
	if (!self->error && extent.size &&
	    pwrite(self->copy->fd, bytes, (size_t)extent.size, (off_t)extent.offset) !=
		    (ssize_t)extent.size)
		fail(self, -ENOMEM);
}

static void copy_extent(struct copying *self, struct extent extent)
{
	AUTO_FREE char *chunk = xresize(NULL, 1, (size_t)MIN(extent.size, CHUNK_SIZE) + 1);

	for (uint64_t done = 0; !self->error && done < extent.size; done += CHUNK_SIZE) {
		struct extent piece = { extent.offset + done, MIN(extent.size - done, CHUNK_SIZE) };

		read_extent(self, piece, chunk);
		write_extent(self, piece, chunk);
	}
}

static void load_table(struct copying *self, size_t table, struct extent extent)
{
	for (size_t i = 0; i < table; i++)
		if (extent.size && self->extents[i].size &&
		    extent.offset < self->extents[i].offset + self->extents[i].size &&
		    self->extents[i].offset < extent.offset + extent.size)
			fail(self, -ENOEXEC);
	self->tables[table] = load(self, extent);
	self->extents[table] = self->error ? (struct extent){ 0 } : extent;
}

static size_t section_count(const struct copying *self)
{
	return (size_t)(self->extents[SECTIONS].size / SIZE_OF(self, Shdr));
}

static void *section_at(const struct copying *self, size_t index)
{
	return self->tables[SECTIONS] + index * SIZE_OF(self, Shdr);
}

static struct extent extent_of(const struct copying *self, const void *section)
{
	return (struct extent){ MEMBER(self, Shdr, section, sh_offset),
				MEMBER(self, Shdr, section, sh_size) };
}

static const char *name_of(const struct copying *self, const void *section)
{
	uint32_t at = MEMBER(self, Shdr, section, sh_name);

	return at < self->extents[NAMES].size ? self->tables[NAMES] + at : "";
}

static void load_file_header(struct copying *self)
{
	unsigned char start[EI_NIDENT] = { 0 };

	read_extent(self, (struct extent){ 0, sizeof(start) }, start);
	self->wide = start[EI_CLASS] == ELFCLASS64;
	if (memcmp(start, ELFMAG, SELFMAG) != 0 || start[EI_DATA] != OWN_BYTE_ORDER ||
	    (!self->wide && start[EI_CLASS] != ELFCLASS32))
		fail(self, -ENOEXEC);
	load_table(self, FILE_HEADER, (struct extent){ 0, SIZE_OF(self, Ehdr) });
	if (!self->error && memcmp(self->tables[FILE_HEADER], start, sizeof(start)) != 0)
		fail(self, -ESTALE);
}

static void drop_section_table(const struct copying *self, void *header)
{
	Elf64_Ehdr *wide = header;
	Elf32_Ehdr *narrow = header;

	if (self->wide)
		wide->e_shoff = wide->e_shnum = wide->e_shstrndx = 0;
	else
		narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
}

static void load_tables(struct copying *self)
{
	void *header = self->tables[FILE_HEADER];
	size_t count = MEMBER(self, Ehdr, header, e_shnum),
	       names = MEMBER(self, Ehdr, header, e_shstrndx),
	       segments = MEMBER(self, Ehdr, header, e_phnum);
	struct extent sections = { MEMBER(self, Ehdr, header, e_shoff),
				   count * SIZE_OF(self, Shdr) };

	if (segments == PN_XNUM)
		fail(self, -ENOEXEC);
	load_table(self, SEGMENTS,
		   (struct extent){ MEMBER(self, Ehdr, header, e_phoff),
				    segments * SIZE_OF(self, Phdr) });
	if (!names || names >= count || !is_inside(self, sections)) {
		drop_section_table(self, header);
		return;
	}
	load_table(self, SECTIONS, sections);
	if (!self->error && MEMBER(self, Shdr, section_at(self, names), sh_flags) & SHF_COMPRESSED)
		fail(self, -ENOEXEC);
	if (!self->error)
		load_table(self, NAMES, extent_of(self, section_at(self, names)));
	if (!self->error && *self->tables[NAMES])
		fail(self, -ENOEXEC);
}

static bool is_wanted(const struct copying *self, const void *section)
{
	return is_inside(self, extent_of(self, section)) &&
	       elf_part_shows(self->part, name_of(self, section),
			      MEMBER(self, Shdr, section, sh_type));
}

static struct section_place place_of(struct copying *self, const void *section)
{
	struct extent extent = extent_of(self, section);
	bool is_marked = MEMBER(self, Shdr, section, sh_flags) & SHF_COMPRESSED,
	     is_gnu = !is_marked && text_starts(name_of(self, section), ".z");
	size_t skipped = is_marked ? SIZE_OF(self, Chdr) : is_gnu ? GNU_HEADER_SIZE : 0;
	struct section_place place = { extent.offset + skipped, extent.size - skipped, extent.size,
				       PACKING_NONE };
	union {
		Elf64_Chdr header;
		char bytes[sizeof(Elf64_Chdr)];
	} start = { .bytes = { 0 } };

	if (!is_inside(self, extent) || extent.size < skipped)
		return (struct section_place){ 0 };
	if (skipped)
		read_extent(self, (struct extent){ extent.offset, skipped }, &start);
	if (is_marked) {
		place.size = MEMBER(self, Chdr, &start, ch_size);
		place.packing = start.header.ch_type == ELFCOMPRESS_ZLIB ? PACKING_ZLIB
				: start.header.ch_type == COMPRESS_ZSTD	 ? PACKING_ZSTD
									 : PACKING_UNKNOWN;
	} else if (is_gnu && text_starts(start.bytes, "ZLIB")) {
		memcpy(&place.size, start.bytes + strlen("ZLIB"), sizeof(place.size));
		place.size = be64toh(place.size);
		place.packing = PACKING_ZLIB;
	} else if (is_gnu) {
		place.packing = PACKING_UNKNOWN;
	}
	return place;
}

/*
 * Each byte of a line table can become a row, so it may grow less than the rest. In a .dwo file,
 * the units of types come in sections of the same name before the one that is needed.
 */
static void add_debug_section(struct copying *self, const void *section, enum debug_section kind)
{
	struct target_file *file = self->source->file;
	struct section_place place = place_of(self, section);

	if (file && kind == DEBUG_LINE && place.packing != PACKING_NONE &&
	    place.size > target_file_allowance(file, LINE_WEIGHT * DEBUG_BYTES_MAX) / LINE_WEIGHT)
		fail(self, -EFBIG);
	/* To zstd, a hole in the file is any number of empty blocks. */
	if (!reserve(self, MAX(place.size, place.stored)))
		return;
	elf_section_free(self->copy->debug[kind]);
	self->copy->debug[kind] = elf_section_new(file, self->source->image, place);
}

static void note_code(struct copying *self, const void *section)
{
	struct elf_copy *copy = self->copy;
	uint64_t start = MEMBER(self, Shdr, section, sh_addr), size = extent_of(self, section).size;

	if (!(MEMBER(self, Shdr, section, sh_flags) & SHF_EXECINSTR) || !size)
		return;
	copy->code_start = copy->code_end ? MIN(copy->code_start, start) : start;
	copy->code_end = MAX(copy->code_end, add_capped(start, size));
}

static void set_aside(struct copying *self, const void *section)
{
	const char *name = name_of(self, section);
	struct extent extent = extent_of(self, section);
	struct elf_bytes *kept = NULL;
	enum debug_section kind =
		elf_part_debug_section(self->part, name, MEMBER(self, Shdr, section, sh_type));

	if (kind != DEBUG_SECTION_COUNT)
		add_debug_section(self, section, kind);
	if (self->part == PART_SYMBOLS && text_equal(name, ".gnu_debugdata"))
		kept = &self->copy->packed_symbols;
	if (self->part == PART_LINES && text_equal(name, ".gnu_debugaltlink"))
		kept = &self->copy->alt_link;
	if (kept && !kept->data && MEMBER(self, Shdr, section, sh_type) != SHT_NOBITS)
		*kept = (struct elf_bytes){ load(self, extent), (size_t)extent.size };
}

/* A section keeps its place and flags, which symbols refer to. Both classes start alike. */
static void hide_section(void *section)
{
	((Elf32_Shdr *)section)->sh_name = 0;
	((Elf32_Shdr *)section)->sh_type = SHT_NOBITS;
}

static void move_section(const struct copying *self, void *section, struct extent to)
{
	Elf64_Shdr *wide = section;
	Elf32_Shdr *narrow = section;

	if (self->wide) {
		wide->sh_offset = to.offset;
		wide->sh_size = to.size;
		wide->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	} else {
		narrow->sh_offset = (uint32_t)to.offset;
		narrow->sh_size = (uint32_t)to.size;
		narrow->sh_flags &= ~(uint32_t)SHF_COMPRESSED;
	}
}

/* ulimit -f holds for the copy too. */
static void grow_copy(struct copying *self, uint64_t size)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
		fail(self, -EFBIG);
	if (!self->error && ftruncate(self->copy->fd, (off_t)size))
		fail(self, -errno);
	self->copy_end = size;
}

/* Many builds of libelf lack zstd, so such a section is unpacked to the end of the copy. */
static void copy_section(struct copying *self, void *section)
{
	struct section_place place = place_of(self, section);
	struct extent to = { (self->copy_end + 7) / 8 * 8, place.size };

	if (place.packing != PACKING_ZSTD) {
		copy_extent(self, extent_of(self, section));
		return;
	}
	if (!reserve(self, place.size))
		return;

	struct elf_section *packed =
		elf_section_new(self->source->file, self->source->image, place);

	grow_copy(self, to.offset + to.size);
	for (uint64_t at = 0; !self->error && at < to.size; at += SECTION_BLOCK_SIZE) {
		const uint8_t *block = elf_section_block(packed, at);

		fail(self, packed->error);
		write_extent(
			self,
			(struct extent){ to.offset + at, MIN(to.size - at, SECTION_BLOCK_SIZE) },
			block);
	}
	elf_section_free(packed);
	move_section(self, section, to);
}

/* All are counted before any is read, so that too much is refused at once. */
static void copy_sections(struct copying *self)
{
	size_t names = MEMBER(self, Ehdr, self->tables[FILE_HEADER], e_shstrndx);

	for (size_t i = 0; i < section_count(self); i++) {
		void *section = section_at(self, i);

		note_code(self, section);
		if (is_wanted(self, section)) {
			reserve(self, extent_of(self, section).size);
			self->has_eh_frame |= text_equal(name_of(self, section), ".eh_frame");
		} else if (i == names) {
			((Elf32_Shdr *)section)->sh_name = 0;
		} else {
			set_aside(self, section);
			hide_section(section);
		}
	}
	for (size_t i = 0; i < section_count(self); i++)
		if (is_wanted(self, section_at(self, i)))
			copy_section(self, section_at(self, i));
	for (size_t i = 0; i < DEBUG_SECTION_COUNT && !self->error; i++)
		if (self->copy->debug[i] && (self->copy->size <= SMALL_SIZE || !self->source->file))
			elf_section_read_whole(self->copy->debug[i]);
}

/* The libraries turn to segments for what they find in no section. */
static void hide_segments(struct copying *self)
{
	for (size_t at = 0; at < self->extents[SEGMENTS].size; at += SIZE_OF(self, Phdr)) {
		Elf32_Phdr *segment = (void *)(self->tables[SEGMENTS] + at);
		bool is_index = segment->p_type == PT_GNU_EH_FRAME &&
				(self->has_eh_frame || self->part == PART_SYMBOLS) &&
				MEMBER(self, Phdr, segment, p_filesz) <= self->copy->size;

		if (segment->p_type != PT_LOAD && !is_index)
			segment->p_type = PT_NULL;
	}
}

/* It goes by the finished copy, as the file may give other bytes each time. */
static uint64_t unpacked_size(const struct copying *self, const void *section)
{
	union {
		Elf64_Chdr header;
		char bytes[sizeof(Elf64_Chdr)];
	} start = { .bytes = { 0 } };
	uint64_t size;

	if (pread(self->copy->fd, &start, sizeof(start), (off_t)extent_of(self, section).offset) <
	    0)
		return UINT64_MAX;
	/* libdw would unpack a section that is packed in both ways twice. */
	if (MEMBER(self, Shdr, section, sh_flags) & SHF_COMPRESSED)
		return text_starts(name_of(self, section), ".z")
			       ? UINT64_MAX
			       : MEMBER(self, Chdr, &start, ch_size);
	memcpy(&size, start.bytes + strlen("ZLIB"), sizeof(size));
	return memcmp(start.bytes, "ZLIB", strlen("ZLIB")) == 0 ? be64toh(size) : 0;
}

/* The copy has the file's offsets, with holes. */
static void create(struct copying *self)
{
	if (!self->error && (self->copy->fd = memfd_create("elf", MFD_CLOEXEC)) < 0)
		fail(self, -errno);
	grow_copy(self, self->file_size);
}

static void fill(struct copying *self)
{
	if (section_count(self)) {
		copy_sections(self);
		hide_segments(self);
	} else if (reserve(self, self->file_size)) {
		copy_extent(self, (struct extent){ 0, self->file_size });
	}
	for (size_t i = 0; i < TABLE_COUNT; i++)
		write_extent(self, self->extents[i], self->tables[i]);
	for (size_t i = 0; i < section_count(self); i++)
		if (is_wanted(self, section_at(self, i)))
			reserve(self, unpacked_size(self, section_at(self, i)));
}

int elf_copy_read(struct elf_copy *copy, const struct elf_source *source, enum elf_part part)
{
	const struct target_file *file = source->file;
	uint64_t limit =
		part == PART_LINES || part == PART_SPLIT_LINES ? DEBUG_BYTES_MAX : CODE_BYTES_MAX;
	struct copying self = { .source = source,
				.copy = copy,
				.part = part,
				.file_size = file ? (uint64_t)file->status.st_size : source->size };

	*copy = (struct elf_copy){ .fd = -1,
				   .allowance = file ? target_file_allowance(file, limit)
						     : source->allowance };
	load_file_header(&self);
	if (!self.error)
		load_tables(&self);
	create(&self);
	if (!self.error)
		fill(&self);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		free(self.tables[i]);
	return self.error;
}

void elf_copy_free(struct elf_copy *copy)
{
	close_if_open(&copy->fd);
	free(copy->packed_symbols.data);
	free(copy->alt_link.data);
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		elf_section_free(copy->debug[i]);
	*copy = (struct elf_copy){ .fd = -1 };
}
