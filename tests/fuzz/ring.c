/* Ring records, written from a place that the input's length chooses, and the stacks they make. */
#include "fuzz.h"
#include "sources/sampler/ring_buffer.h"
#include "sources/sampler/stack_namer.h"

#define SIZE 1024
#define NO_SUCH_PID 0x40000000 /* so that nothing is read of a real process */

struct decoder {
	struct sample_format format;
	struct stack_namer namer;
};

static void consume(const struct perf_event_header *header, void *context)
{
	struct decoder *decoder = context;
	struct processes *processes = decoder->namer.processes;
	struct perf_record record;
	struct named_stack stack;

	if (!perf_record_decode(header, &decoder->format, &record))
		return;
	record.pid |= NO_SUCH_PID;
	record.tid |= NO_SUCH_PID;
	record.parent |= NO_SUCH_PID;
	if (record.kind == RECORD_SAMPLE) {
		stack_namer_name(&decoder->namer, processes_get(processes, record.pid), &record,
				 &stack);
		named_stack_free(&stack);
	} else {
		processes_note_pending_exec(processes, &record);
		processes_follow(processes, &record, 0);
	}
	perf_record_free(&record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_event_mmap_page page = { .data_tail = -size * 13, .data_head = -size * 12 };
	struct function_names names = { 0 };
	struct processes processes = { .target = &(struct profile_target){ 0 },
				       .objects = { &names, true } };
	struct decoder decoder = { .format = { size & 8 } };
	char *ring = xcalloc(SIZE, 1);

	for (size_t i = 0; i < size; i++)
		ring[(page.data_tail + i) % SIZE] = (char)data[i];
	stack_namer_init(&decoder.namer, &processes);
	decoder.namer.kernel->loaded = true; /* its symbols take too long to read */
	ring_buffer_drain(&page, ring, SIZE, consume, &decoder);
	stack_namer_free(&decoder.namer);
	processes_free(&processes);
	free(ring);
	if (names.by_text)
		abort();
	return 0;
}
