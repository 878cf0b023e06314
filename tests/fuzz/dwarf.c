/* An ELF file with DWARF, asked for the frames all over its code. */
#include "fuzz.h"
#include "pmtop/symbols/source_lines.h"

#define ALLOWANCE (1 << 20)
#define CODE_START 0x1000
#define CODE_END 0x1400

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct refusals refusals = { 0 };
	struct object_files files = {
		.source = { .image = data, .size = size, .allowance = ALLOWANCE },
		.path = "/program",
		.refusals = &refusals
	};
	struct source_lines *lines = source_lines_read(&files);

	for (uint64_t address = CODE_START; lines && address < CODE_END; address += 7) {
		struct source_frames frames = source_lines_frames(lines, address);

		for (size_t i = 0; i < frames.count; i++)
			if (i >= INLINED_MAX ||
			    !frames.items[i].function != (i + 1 == frames.count) ||
			    !frames.items[i].file != !frames.items[i].line)
				abort();
		source_frames_free(&frames);
	}
	source_lines_free(lines);
	refusals_free(&refusals);
	return 0;
}
