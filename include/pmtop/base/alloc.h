/* Allocation that ends the program instead of returning NULL. Free results with free(). */
#ifndef PMTOP_BASE_ALLOC_H
#define PMTOP_BASE_ALLOC_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/util.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Sets up malloc. Call it before any thread starts. */
void alloc_init(void);

/* Gives free memory back to the kernel. */
void alloc_trim(void);

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xresize(void *array, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1);

/* Opens a stream that writes to *text. The caller frees *text after fclose(). */
NEVER_NULL FILE *xmemstream(char **text, size_t *length);

/* NULL is copied as NULL. */
char *xstrdup(const char *text);

/* Frees *slot and stores a copy of text, which may be NULL or *slot itself. */
void xreplace(char **slot, const char *text);

static inline void free_variable(void *variable)
{
	free(*(void **)variable);
}

/* Marks a local pointer, which must be initialized, to be freed when it goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(free_variable)))

/* Closes a descriptor, unless it is negative. */
static inline void close_if_open(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* The same as AUTO_FREE, for a descriptor. */
#define AUTO_CLOSE __attribute__((cleanup(close_if_open)))

/* Makes room for the element at index `count`. No other function may have sized the array. */
NEVER_NULL void *xgrow(void *array, size_t count, size_t size);

/* Appends to a growing array. The capacity is derived from the count, so it is not stored. */
#define APPEND(array, count, ...)                                                                  \
	do {                                                                                       \
		(array) = xgrow((array), (count), sizeof(*(array)));                               \
		(array)[(count)] = (__VA_ARGS__);                                                  \
		(count)++;                                                                         \
	} while (0)

/*
 * Copies a struct from one member on. That leaves out a count of references before it, which
 * another thread may be changing.
 */
#define COPY_FROM_MEMBER(to, from, member)                                                         \
	memcpy((char *)(to) + offsetof(typeof(*(to)), member),                                     \
	       (const char *)(from) + offsetof(typeof(*(to)), member),                             \
	       sizeof(*(to)) - offsetof(typeof(*(to)), member))

/* Like qsort(), but an empty array may be NULL. */
void sort_array(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));

#endif
