/* Spends its time deep in the C library, in the main thread and then in another. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OWN_FRAME __attribute__((noinline, used))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static char from[1 << 20], to[1 << 20];

OWN_FRAME static void copier(void)
{
	for (int i = 0; i < 20; i++)
		memcpy(to, from, sizeof(to));
	KEEP(to);
}

OWN_FRAME static void printer(void)
{
	for (int i = 0; i < 2000; i++)
		snprintf(to, 100, "%d %s %x", i, "text", i);
	KEEP(to);
}

OWN_FRAME static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

OWN_FRAME static void sorter(void)
{
	for (int i = 0; i < 8000; i++)
		to[i] = (char)(i % 4 == 3 ? 0 : i * 31);
	qsort(to, 2000, 4, compare);
	KEEP(to);
}

OWN_FRAME static void *work(void *unused)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
		copier();
		printer();
		sorter();
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	work(NULL);
	return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
