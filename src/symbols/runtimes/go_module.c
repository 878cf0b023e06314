#include "symbols/runtimes/go_module.h"

#include <errno.h>

#include "pmtop/base/alloc.h"

#define SCAN_START (UINT64_C(128) << 10)
#define CANDIDATES_MAX 8
#define HEADER_START 8 /* its magic number, quantum and word size */
#define HEADER_SIZE_MAX 256

/* The words of runtime.moduledata. A slice has three: its address, length and capacity. */
enum {
	WORD_HEADER,
	WORD_SLICES, /* one for each section, and then the index of the functions */
	WORD_FUNCTIONS = WORD_SLICES + 3 * GO_FUNCTIONS,
	WORD_INDEX = WORD_FUNCTIONS + 3,
	WORD_CODE_START = WORD_INDEX + 4,
	WORD_CODE_END,
	WORD_TEXT,
	WORD_BASE_1_18 = 38,
	WORD_BASE_1_20 = 40,
	WORD_COUNT = WORD_BASE_1_20 + GO_BASES_MAX
};

uint64_t go_bytes_number(const struct go_bytes *bytes, uint64_t offset, size_t size)
{
	uint64_t wide;
	uint32_t narrow;

	if (offset > bytes->size || size > bytes->size - offset)
		return 0;
	if (size == sizeof(wide)) {
		memcpy(&wide, bytes->data + offset, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, bytes->data + offset, sizeof(narrow));
	return narrow;
}

/* lld leaves the pointers of a position-independent program 0 in the file. */
static void relocate(const struct go_image *image, struct go_bytes *bytes)
{
	for (size_t i = 0; bytes->size >= sizeof(uint64_t) && i < image->relocation_count; i++) {
		const Elf64_Rela *relocation = &image->relocations[i];
		uint64_t offset = relocation->r_offset - bytes->address;

		if (offset <= bytes->size - sizeof(uint64_t) &&
		    (relocation->r_info == R_X86_64_RELATIVE ||
		     relocation->r_info == R_AARCH64_RELATIVE))
			memcpy(bytes->data + offset, &relocation->r_addend, sizeof(uint64_t));
	}
}

struct go_bytes go_image_read(struct go_image *image, struct code_range range)
{
	const struct elf_segment *segment = elf_file_segment(image->file, range.start, range.size);

	if (segment && !image->error && range.size > image->allowance)
		image->error = -EFBIG;
	if (!segment || image->error)
		return (struct go_bytes){ 0 };

	struct go_bytes bytes = { range.start, (size_t)range.size,
				  xcalloc((size_t)range.size + 1, 1) };

	image->allowance -= range.size;
	image->error =
		elf_file_read_at(image->file, image->source, range.start, bytes.data, bytes.size);
	if (image->error) {
		free(bytes.data);
		return (struct go_bytes){ 0 };
	}
	if (segment->is_writable)
		relocate(image, &bytes);
	return bytes;
}

static bool read_header(struct go_module *module, struct go_image *image, uint64_t address)
{
	static const uint32_t magic[] = {
		[GO_1_16] = 0xfffffffa, [GO_1_18] = 0xfffffff0, [GO_1_20] = 0xfffffff1
	};
	struct go_bytes header =
		go_image_read(image, (struct code_range){ address, HEADER_START + image->word });
	AUTO_FREE unsigned char *data = header.data;

	for (size_t format = 0; data && format < ARRAY_SIZE(magic); format++) {
		if (go_bytes_number(&header, 0, sizeof(*magic)) != magic[format])
			continue;
		*module = (struct go_module){ .format = (enum go_format)format,
					      .quantum = data[HEADER_START - 2],
					      .word = data[HEADER_START - 1],
					      .function_count = (size_t)go_bytes_number(
						      &header, HEADER_START, image->word) };
		return module->word == image->word && module->quantum && module->function_count;
	}
	return false;
}

/* The sections lie in order. The unit of a slice's length differs between versions. */
static bool read_module(struct go_module *module, struct go_image *image, const uint64_t *words)
{
	if (!read_header(module, image, words[WORD_HEADER]) ||
	    words[WORD_INDEX + 1] - 1 != module->function_count)
		return false;
	for (size_t i = 0; i < GO_SECTION_COUNT; i++) {
		const uint64_t *slice = &words[WORD_SLICES + 3 * i];

		module->sections[i] =
			(struct code_range){ slice[0],
					     i == GO_FUNCTIONS ? slice[1] : slice[3] - slice[0] };
	}
	module->code = (struct code_range){ words[WORD_CODE_START],
					    words[WORD_CODE_END] - words[WORD_CODE_START] };
	if (module->format != GO_1_16) {
		module->text = words[WORD_TEXT];
		memcpy(module->bases,
		       &words[module->format == GO_1_18 ? WORD_BASE_1_18 : WORD_BASE_1_20],
		       sizeof(module->bases));
	}
	return elf_file_segment(image->file, module->code.start, module->code.size);
}

static uint64_t word_at(const struct go_bytes *bytes, size_t at, size_t word, size_t index)
{
	return go_bytes_number(bytes, at + index * word, word);
}

static bool looks_like_module(const struct go_bytes *bytes, size_t at, size_t word)
{
	uint64_t header_size =
		word_at(bytes, at, word, WORD_SLICES) - word_at(bytes, at, word, WORD_HEADER);

	if (header_size <= HEADER_START || header_size > HEADER_SIZE_MAX)
		return false;
	for (size_t slice = WORD_SLICES; slice <= WORD_INDEX; slice += 3)
		if (word_at(bytes, at, word, slice + 1) != word_at(bytes, at, word, slice + 2))
			return false;
	return word_at(bytes, at, word, WORD_INDEX + 1) &&
	       word_at(bytes, at, word, WORD_INDEX) == word_at(bytes, at, word, WORD_FUNCTIONS);
}

struct search {
	struct go_module *module;
	struct go_image *image;
	unsigned candidates;
};

/* Looks for a module that starts in the first `size` bytes. */
static bool search_bytes(struct search *self, const struct go_bytes *bytes, uint64_t size)
{
	size_t word = self->image->word;
	uint64_t words[WORD_COUNT];

	for (size_t at = (size_t)(-bytes->address % word);
	     bytes->data && at < size && self->candidates < CANDIDATES_MAX; at += word) {
		if (!looks_like_module(bytes, at, word))
			continue;
		for (size_t i = 0; i < WORD_COUNT; i++)
			words[i] = word_at(bytes, at, word, i);
		if (read_module(self->module, self->image, words))
			return true;
		self->candidates++;
	}
	return false;
}

/* It is near the end, and what comes before may be large. */
static bool search_segment(struct search *self, const struct elf_segment *segment)
{
	bool found = false;

	for (uint64_t end = segment->size, step = SCAN_START; end && !found && !self->image->error;
	     step *= 2) {
		uint64_t start = subtract_capped(end, step),
			 beyond = MIN(segment->size - end, WORD_COUNT * self->image->word);
		struct go_bytes bytes =
			go_image_read(self->image, (struct code_range){ segment->address + start,
									end - start + beyond });

		found = search_bytes(self, &bytes, end - start);
		free(bytes.data);
		end = bytes.size ? start : 0;
	}
	return found;
}

bool go_module_find(struct go_module *module, struct go_image *image)
{
	struct search search = { module, image, 0 };

	for (size_t i = image->file->segment_count; i--;)
		if (image->file->segments[i].is_writable &&
		    search_segment(&search, &image->file->segments[i]))
			return true;
	return false;
}
