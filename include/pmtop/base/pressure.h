/* Pressure stall information: the time in which some task waited for a resource. */
#ifndef PMTOP_BASE_PRESSURE_H
#define PMTOP_BASE_PRESSURE_H

#include <stdbool.h>
#include <stdint.h>

#include "pmtop/base/util.h"

enum resource {
	RESOURCE_CPU,
	RESOURCE_MEMORY,
	RESOURCE_IO,
	RESOURCE_COUNT
};

struct pressure {
	bool known;
	uint64_t some_ns[RESOURCE_COUNT];
};

static inline const char *resource_name(enum resource resource)
{
	return resource == RESOURCE_CPU ? "cpu" : resource == RESOURCE_MEMORY ? "memory" : "io";
}

/* What has been added between two readings. */
static inline struct pressure pressure_since(const struct pressure *now,
					     const struct pressure *before)
{
	struct pressure gain = { .known = now->known && before->known };

	for (enum resource i = 0; gain.known && i < RESOURCE_COUNT; i++)
		gain.some_ns[i] = subtract_capped(now->some_ns[i], before->some_ns[i]);
	return gain;
}

static inline void pressure_add(struct pressure *sum, const struct pressure *added)
{
	sum->known &= added->known;
	for (enum resource i = 0; i < RESOURCE_COUNT; i++)
		sum->some_ns[i] = add_capped(sum->some_ns[i], added->some_ns[i]);
}

#endif
