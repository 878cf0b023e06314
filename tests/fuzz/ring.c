/* Ring records, written from a place that the input's length chooses, and the maps they make. */
#include "pmtop/profile/ring.h"

#include "fuzz.h"
#include "pmtop/profile/spaces.h"

#define SIZE 1024

static void consume(const struct perf_event_header *header, void *spaces)
{
	struct record record;

	if (!record_decode(header, &record))
		return;
	if (record.kind >= RECORD_MAP && record.kind <= RECORD_EXIT)
		spaces_follow(spaces, &record);
	free(record.path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_event_mmap_page page = { .data_tail = -size * 13, .data_head = -size * 12 };
	struct spaces spaces = { 0 };
	char *ring = xcalloc(SIZE, 1);

	for (size_t i = 0; i < size; i++)
		ring[(page.data_tail + i) % SIZE] = (char)data[i];
	ring_drain(&page, ring, SIZE, consume, &spaces);
	spaces_free(&spaces);
	free(ring);
	return 0;
}
