/*
 * Two threads spend their time in a library's inlined code, below an inlined function of the
 * program's own. With -DAPART that one is a real function. With an argument, it never ends.
 */
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define INLINED static inline __attribute__((always_inline))
#ifdef APART
#define SEARCH __attribute__((noinline))
#else
#define SEARCH INLINED
#endif

static int endless;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): it poses as a library's */
INLINED void __library_spin(long count);

SEARCH void search(long count)
{
	__library_spin(count);	    /* the cool line */
	__library_spin(10 * count); /* the hot line */
}

static void *serve(void *name)
{
	struct timespec used = { 0 };

	pthread_setname_np(pthread_self(), name);
	while (!used.tv_sec && used.tv_nsec < 80000000) {
		search(25000 + rand() % 50000); /* the call, out of step with any clock */
		if (!endless)
			clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t reader, writer;

	(void)argv;
	endless = argc > 1;
	pthread_create(&reader, NULL, serve, "reader");
	if (endless) {
		puts("ready");
		fflush(stdout);
	}
	pthread_join(reader, NULL);
	pthread_create(&writer, NULL, serve, "writer");
	return pthread_join(writer, NULL);
}

#line 1 "/usr/include/library.h"
INLINED void __library_spin(long count)
{
	for (long i = 0; i < count; i++)
		__asm__ volatile("");
}
