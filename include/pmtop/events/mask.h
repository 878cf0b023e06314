/* A subset of one event set's events, by index. */
#ifndef PMTOP_EVENTS_MASK_H
#define PMTOP_EVENTS_MASK_H

#include "pmtop/base/util.h"

#define EVENTS_MAX 128

struct mask {
	uint64_t low, high;
};

static inline bool mask_has(struct mask mask, size_t index)
{
	return (index < 64 ? mask.low : mask.high) >> index % 64 & 1;
}

static inline struct mask mask_of(size_t index)
{
	uint64_t bit = UINT64_C(1) << index % 64;

	return index < 64 ? (struct mask){ bit, 0 } : (struct mask){ 0, bit };
}

static inline struct mask mask_or(struct mask a, struct mask b)
{
	return (struct mask){ a.low | b.low, a.high | b.high };
}

static inline struct mask mask_and(struct mask a, struct mask b)
{
	return (struct mask){ a.low & b.low, a.high & b.high };
}

static inline struct mask mask_without(struct mask a, struct mask b)
{
	return (struct mask){ a.low & ~b.low, a.high & ~b.high };
}

static inline void mask_add(struct mask *mask, size_t index)
{
	*mask = mask_or(*mask, mask_of(index));
}

static inline size_t mask_count(struct mask mask)
{
	return (size_t)__builtin_popcountll(mask.low) + (size_t)__builtin_popcountll(mask.high);
}

static inline bool mask_any(struct mask mask)
{
	return mask.low || mask.high;
}

static inline bool mask_within(struct mask part, struct mask whole)
{
	return !mask_any(mask_without(part, whole));
}

/* The first member at or after `index`, or EVENTS_MAX. */
static inline size_t mask_next(struct mask mask, size_t index)
{
	if (index < 64 && mask.low >> index)
		return index + (size_t)__builtin_ctzll(mask.low >> index);
	index = MAX(index, 64);
	if (index < EVENTS_MAX && mask.high >> (index - 64))
		return index + (size_t)__builtin_ctzll(mask.high >> (index - 64));
	return EVENTS_MAX;
}

#define mask_for_each(index, mask)                                                                 \
	for (size_t index = mask_next(mask, 0); (index) < EVENTS_MAX;                              \
	     (index) = mask_next(mask, (index) + 1))

#endif
