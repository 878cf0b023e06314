/* Ring records, written from a place that the input's length chooses, and the stacks they make. */
#include "fuzz.h"
#include "sources/sampler/profile_builder.h"
#include "sources/sampler/ring_buffer.h"

#define SIZE 1024
#define NO_SUCH_PID 0x40000000 /* so that nothing is read of a real process */

struct decoder {
	struct sample_format format;
	struct profile_builder builder;
};

static void consume(const struct perf_event_header *header, void *context)
{
	struct decoder *decoder = context;
	struct perf_record record;

	if (!perf_record_decode(header, &decoder->format, &record))
		return;
	record.pid |= NO_SUCH_PID;
	record.tid |= NO_SUCH_PID;
	record.parent |= NO_SUCH_PID;
	if (record.mode == MODE_KERNEL)
		record.mode = MODE_GUEST; /* the kernel's symbols take too long to read */
	profile_builder_preview(&decoder->builder, &record);
	if (record.kind == RECORD_SAMPLE)
		profile_builder_add_sample(&decoder->builder, &record,
					   &(struct sample_sum){ 1, 1 });
	else
		profile_builder_add(&decoder->builder, &record, 0);
	perf_record_free(&record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_event_mmap_page page = { .data_tail = -size * 13, .data_head = -size * 12 };
	struct profile_target target = { 0 };
	struct decoder decoder = { .format = { size & 8 } };
	char *ring = xcalloc(SIZE, 1);

	for (size_t i = 0; i < size; i++)
		ring[(page.data_tail + i) % SIZE] = (char)data[i];
	profile_builder_init(&decoder.builder, &target,
			     (struct profile_detail){ .stacks = true, .lines = true }, 1);
	ring_buffer_drain(&page, ring, SIZE, consume, &decoder);
	profile_builder_free(&decoder.builder);
	free(ring);
	if (decoder.builder.frames.by_text)
		abort();
	return 0;
}
