#include "sources/sampler/ring_buffer.h"

#include <string.h>

static void copy_out(void *out, const char *data, size_t size, uint64_t position, size_t length)
{
	size_t start = (size_t)(position & (size - 1)), first = MIN(length, size - start);

	memcpy(out, data + start, first);
	memcpy((char *)out + first, data, length - first);
}

bool ring_buffer_drain(struct perf_event_mmap_page *page, const char *data, size_t size,
		       ring_buffer_consumer *consume, void *context)
{
	/* Acquire: the records must not be read before the head that covers them. */
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	union {
		struct perf_event_header header;
		uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
	} record;

	while (head - tail >= sizeof(record.header) && head - tail <= size) {
		copy_out(&record, data, size, tail, sizeof(record.header));
		if (record.header.size < sizeof(record.header) || record.header.size > head - tail)
			break;

		size_t start = (size_t)(tail & (size - 1));
		bool in_place = start + record.header.size <= size &&
				(uintptr_t)(data + start) % sizeof(uint64_t) == 0;

		if (!in_place)
			copy_out(&record, data, size, tail, record.header.size);
		tail += record.header.size;
		consume(in_place ? (const void *)(data + start) : &record.header, context);
	}
	/* Release: the kernel must not overwrite them before they have been read. */
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
	return tail == head;
}
