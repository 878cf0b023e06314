/*
 * Spends its time in two static functions, at 75 and 25, for so many milliseconds of CPU time. With
 * 0, it says "ready" and goes on for ever.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sum;

static inline __attribute__((always_inline)) void inlined_loop(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		sum += i;
}

static __attribute__((noinline)) void three_quarters(void)
{
	inlined_loop(300000);
}

static __attribute__((noinline)) void one_quarter(void)
{
	inlined_loop(100000);
}

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);

	if (!milliseconds && (puts("ready") < 0 || fflush(stdout)))
		return 1;
	while (!milliseconds || clock() < end) {
		three_quarters();
		one_quarter();
	}
	return 0;
}
