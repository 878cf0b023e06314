/*
 * Which of an event loop's requests it has made for one of its clients. One that it made before the
 * client asked is for somebody else.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_UPSTREAMS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_UPSTREAMS_H

#include "sources/why/descriptors/descriptor_wait.h"

/* The kernel keeps a socket's times in ticks, so two that are this close are in no known order. */
#define ASKED_ERROR_NS (20 * NS_PER_MS)

/*
 * Sets `*chosen` if the result is UPSTREAM_OWN. `is_cut` says that the loop has made later requests
 * than these.
 */
enum upstream upstreams_match(const struct descriptor_wait *requests, size_t count, bool is_cut,
			      uint64_t client_asked_ns, size_t *chosen);

#endif
