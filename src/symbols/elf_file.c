#include "pmtop/symbols/elf_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void elf_file_free_headers(struct elf_file *file)
{
	free(file->segments);
	free(file->build_id);
	free(file->soname);
}

uint64_t elf_file_address(const struct elf_file *file, uint64_t offset)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (offset - file->segments[i].offset < file->segments[i].size)
			return offset - file->segments[i].offset + file->segments[i].address;
	return file->segment_count ? UINT64_MAX : offset;
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t address,
					   uint64_t size)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];
		uint64_t into = address - segment->address;

		if (into <= segment->size && size <= segment->size - into)
			return segment;
	}
	return NULL;
}

int elf_file_read_at(const struct elf_file *file, const struct elf_source *source, uint64_t address,
		     void *bytes, size_t size)
{
	const struct elf_segment *segment = elf_file_segment(file, address, size);
	uint64_t offset = segment ? address - segment->address + segment->offset : 0;

	if (segment && source->file)
		return target_file_read(source->file, bytes, size, offset);
	if (!segment || offset > source->size || size > source->size - offset)
		return -ENOENT;
	memcpy(bytes, (const char *)source->image + offset, size);
	return 0;
}
