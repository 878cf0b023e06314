/* A sum, mostly of time, whose oldest part can be forgotten. Zero-initialize it. */
#ifndef PMTOP_SOURCES_WHY_RECENT_H
#define PMTOP_SOURCES_WHY_RECENT_H

#include "pmtop/base/util.h"

#define RECENT_PARTS 4

struct recent {
	uint64_t parts[RECENT_PARTS]; /* the newest first */
};

static inline void recent_add(struct recent *self, uint64_t ns)
{
	self->parts[0] += ns;
}

static inline void recent_merge(struct recent *self, const struct recent *more)
{
	for (size_t i = 0; i < RECENT_PARTS; i++)
		self->parts[i] += more->parts[i];
}

static inline uint64_t recent_sum(const struct recent *self)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < RECENT_PARTS; i++)
		sum += self->parts[i];
	return sum;
}

/* Forgets the oldest part, and starts a new one. */
static inline void recent_age(struct recent *self)
{
	for (size_t i = RECENT_PARTS - 1; i; i--)
		self->parts[i] = self->parts[i - 1];
	self->parts[0] = 0;
}

#endif
