/* Ring records, written from a place that the input's length chooses, and the stacks they make. */
#include "fuzz.h"
#include "sources/sampler/cpu_rings.h"
#include "sources/sampler/profile_builder.h"

#define SIZE 1024
#define NO_SUCH_PID 0x40000000 /* so that nothing is read of a real process */

static void consume(struct profile_builder *builder, struct perf_record *record)
{
	record->pid |= NO_SUCH_PID;
	record->tid |= NO_SUCH_PID;
	record->creator |= NO_SUCH_PID;
	record->parent |= NO_SUCH_PID;
	if (record->mode == MODE_KERNEL)
		record->mode = MODE_GUEST; /* the kernel's symbols take too long to read */
	profile_builder_preview(builder, record);
	if (record->kind == RECORD_SAMPLE)
		profile_builder_add_sample(builder, record, &(struct sample_sum){ 1, 1 });
	else
		profile_builder_add(builder, record, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE struct perf_event_mmap_page *page = xcalloc((size_t)getpagesize() + SIZE, 1);
	char *ring = (char *)page + getpagesize();
	struct cpu_rings rings = { .items = &(struct cpu_ring){ .map = page },
				   .count = 1,
				   .data_size = SIZE,
				   .stack_size = size & 8 };
	struct profile_target target = { 0 };
	struct record_batch batch = { 0 };
	struct profile_builder builder;

	page->data_tail = -size * 13;
	page->data_head = -size * 12;
	for (size_t i = 0; i < size; i++)
		ring[(page->data_tail + i) % SIZE] = (char)data[i];
	profile_builder_init(
		&builder, &target,
		(struct profile_detail){ .stacks = true, .by_thread = size & 16, .lines = true },
		1);
	cpu_rings_drain(&rings, &batch);
	for (size_t i = 0; i < batch.count; i++)
		consume(&builder, &batch.records[i]);
	record_batch_free(&batch);
	profile_builder_free(&builder);
	if (builder.frames.by_text)
		abort();
	return 0;
}
