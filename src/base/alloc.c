#include "pmtop/base/alloc.h"

#include <malloc.h>
#include <stdarg.h>

void alloc_init(void)
{
#ifdef M_TRIM_THRESHOLD
	/* Each refresh frees about what the next one needs; giving it back costs page faults. */
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
	mallopt(M_MMAP_THRESHOLD, 512 << 10);
	mallopt(M_ARENA_MAX, 1);
#endif
	/* Where malloc is replaced, the first trim starts glibc's: two threads must not race to. */
	alloc_trim();
}

void alloc_trim(void)
{
#ifdef M_TRIM_THRESHOLD
	malloc_trim(0);
#endif
}

static void *checked(void *memory)
{
	if (!memory) {
		fputs("pmtop: out of memory; watch fewer tasks with -p or -u\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	const size_t small = 1024;

	/* glibc's calloc bypasses its per-thread cache, and pmtop allocates thousands of rows. */
	if (count && size && count <= small && size <= small / count) {
		void *memory = xresize(NULL, count, size);

		/* Not memset, which the compiler would turn back into calloc. */
		explicit_bzero(memory, count * size);
		return memory;
	}
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xresize(void *array, size_t count, size_t size)
{
	return checked(reallocarray(array, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xresize(NULL, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return text ? checked(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}

FILE *xmemstream(char **text, size_t *length)
{
	return checked(open_memstream(text, length));
}

void xreplace(char **slot, const char *text)
{
	char *copy = xstrdup(text);

	free(*slot);
	*slot = copy;
}

void *xgrow(void *array, size_t count, size_t size)
{
	bool full = (count & (count - 1)) == 0;

	return full || !array ? xresize(array, count * 2, size) : array;
}

void sort_array(void *array, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(array, count, size, compare);
}
