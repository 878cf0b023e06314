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

/* A chain of multiplications has one speed, wherever its code lies. */
#define SPIN(rounds)                                                                               \
	for (unsigned value = sink; (rounds)--; value *= value)                                    \
	__asm__ volatile("" : "+r"(value))

static volatile unsigned sink;

INLINED void in_library(unsigned rounds);

/* It is inlined in one place, and called in another. */
INLINED void lookup(unsigned rounds)
{
	in_library(rounds); /* the user's line */
	sink++;
}

static void (*volatile call_lookup)(unsigned) = lookup;

REAL void leaf(unsigned rounds)
{
	SPIN(rounds);
}

INLINED void wrapper(unsigned rounds)
{
	leaf(rounds);
	sink++;
}

REAL void work(unsigned rounds)
{
	lookup(4 * rounds);
	call_lookup(rounds);
	wrapper(rounds);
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
		work(20000 + rand() % 40000); /* out of step with any clock */
	return 0;
}

#line 1 "/usr/include/library.h"
INLINED void in_library(unsigned rounds)
{
	SPIN(rounds);
}
