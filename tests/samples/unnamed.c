/* work(MS) spends that much CPU time in two functions that are not exported, at 75 and 25. */
#include <stdlib.h>
#include <time.h>

#define SPIN(turns)                                                                                \
	for (long i = 0; i < (turns); i++)                                                         \
	__asm__ volatile("")

/* It has no size, so all that ends it is the next function. */
__asm__(".text; .globl sizeless; sizeless: nop");

__attribute__((noinline, aligned(64))) static void three_quarters(long turns)
{
	SPIN(3 * turns);
}

__attribute__((noinline, aligned(64))) static void one_quarter(long turns)
{
	SPIN(turns);
}

/* Rounds differ in length, so that they keep no step with a clock. */
void work(long ms)
{
	while (clock() < ms * (CLOCKS_PER_SEC / 1000))
		for (int i = 0; i < 10; i++) {
			long turns = 50000 + rand() % 100000;

			three_quarters(turns);
			one_quarter(turns);
		}
}

#ifdef LARGE
const char padding[2 << 20] = { 1 };
#endif

int main(int count, char **words)
{
	work(count > 1 ? atol(words[1]) : 0);
	return 0;
}
