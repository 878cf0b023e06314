/* Two loops that are inlined into one function. The second does a fifth of the work. */
#include <time.h>

static volatile unsigned long sum;

static inline __attribute__((always_inline)) void major(long count)
{
	for (long i = 0; i < count; i++)
		sum += 3;
}

static inline __attribute__((always_inline)) void minor(long count)
{
	for (long i = 0; i < count; i++)
		sum += 5;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC * 3 / 10) {
		major(4000000);
		minor(1000000);
	}
}
