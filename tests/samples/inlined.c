/*
 * inlined MILLISECONDS: works for that much CPU time, or for 0 without end.
 * inlined: sleeps. It says "ready" unless it will end.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define INLINED static inline __attribute__((always_inline))
#define REAL static __attribute__((noinline))

static volatile unsigned sink;

INLINED void in_library(unsigned rounds);

/* It is inlined in one place, and called in another. */
INLINED void lookup(unsigned rounds)
{
	in_library(rounds); /* the user's line */
	sink++;
}

static void (*volatile call_lookup)(unsigned) = lookup;

REAL void leaf(void)
{
	for (unsigned i = 0; i < 40000; i++)
		sink++;
}

INLINED void wrapper(void)
{
	leaf();
	sink++;
}

REAL void work(void)
{
	lookup(160000);
	call_lookup(40000);
	wrapper();
	sink++;
}

INLINED void rest(void)
{
	pause(); /* the sleep */
	sink++;
}

int main(int argc, char **argv)
{
	clock_t limit = argc > 1 ? atoi(argv[1]) * (CLOCKS_PER_SEC / 1000) : 0;

	if (!limit) {
		puts("ready");
		fflush(stdout);
	}
	if (argc == 1)
		rest();
	while (!limit || clock() < limit)
		work();
	return 0;
}

#line 1 "/usr/include/library.h"
INLINED void in_library(unsigned rounds)
{
	while (rounds--)
		sink++;
}
