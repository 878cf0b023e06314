/* Small helpers that every layer uses. */
#ifndef PMTOP_BASE_UTIL_H
#define PMTOP_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define UNUSED __attribute__((unused))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* -1, 0 or 1, as qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* a + b, stopping at INT64_MAX, the largest count that every output can carry. */
static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}

static inline uint64_t multiply_capped(uint64_t a, uint64_t b)
{
	return a && b > INT64_MAX / a ? INT64_MAX : a * b;
}

/* a - b, stopping at 0. */
static inline uint64_t subtract_capped(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/*
 * A binary search in a sorted array. Returns the index of the first item that is not before the
 * key, or `count` if all are.
 */
static inline size_t bisect(const void *items, size_t count, size_t size, const void *key,
			    bool (*is_before)(const void *item, const void *key))
{
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (is_before((const char *)items + middle * size, key))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline double to_seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

static inline uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

#endif
