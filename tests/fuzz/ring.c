/* Ring records, written from a place that the input's length chooses, and the maps they make. */
#include "fuzz.h"
#include "pmtop/profile/address_maps.h"
#include "pmtop/profile/ring_buffer.h"

#define SIZE 1024

static void consume(const struct perf_event_header *header, void *maps)
{
	struct perf_record record;

	if (!perf_record_decode(header, &record))
		return;
	if (record.kind != RECORD_SAMPLE && record.kind != RECORD_LOST &&
	    record.kind != RECORD_THROTTLE)
		address_maps_follow(maps, &record);
	free(record.path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_event_mmap_page page = { .data_tail = -size * 13, .data_head = -size * 12 };
	struct address_maps maps = { 0 };
	char *ring = xcalloc(SIZE, 1);

	for (size_t i = 0; i < size; i++)
		ring[(page.data_tail + i) % SIZE] = (char)data[i];
	ring_buffer_drain(&page, ring, SIZE, consume, &maps);
	address_maps_free(&maps);
	free(ring);
	return 0;
}
