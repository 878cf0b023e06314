/* Reads a perf_event ring buffer: a header page, then a data area whose size is a power of two. */
#ifndef PMTOP_SOURCES_SAMPLER_RING_BUFFER_H
#define PMTOP_SOURCES_SAMPLER_RING_BUFFER_H

#include "pmtop/linux/perf.h"

/* Receives each record whole, in aligned memory that is valid only during the call. */
typedef void ring_buffer_consumer(const struct perf_event_header *record, void *context);

/* Consumes all that has been written. Returns false if it had to skip damaged data. */
bool ring_buffer_drain(struct perf_event_mmap_page *page, const char *data, size_t size,
		       ring_buffer_consumer *consume, void *context);

#endif
