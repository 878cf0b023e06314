/*
 * Spends its time in two static functions, at 75 and 25, for so many milliseconds of CPU time. With
 * 0, it says "ready" and goes on for ever.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A chain of multiplications has one speed, wherever its code lies. */
static inline __attribute__((always_inline)) void inlined_loop(unsigned long rounds)
{
	for (unsigned long value = rounds; rounds--; value *= value)
		__asm__ volatile("" : "+r"(value));
}

static __attribute__((noinline)) void three_quarters(unsigned long rounds)
{
	inlined_loop(3 * rounds);
}

static __attribute__((noinline)) void one_quarter(unsigned long rounds)
{
	inlined_loop(rounds);
}

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	if (!milliseconds && (puts("ready") < 0 || fflush(stdout)))
		return 1;
	while (!milliseconds || clock() < end) {
		unsigned long rounds = 50000 + rand() % 100000; /* out of step with any clock */

		three_quarters(rounds);
		one_quarter(rounds);
	}
	return 0;
}
