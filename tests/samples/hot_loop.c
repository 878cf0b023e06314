/*
 * Faults in known numbers at two instructions of one function, and spends its time in the inner
 * loop of another. With an argument it goes on for that many rounds, or with 0 for ever.
 */
#include <stdlib.h>
#include <sys/mman.h>

#define PAGES 256
#define STRIDE 65536 /* no page is larger */

__attribute__((noinline)) void touch(volatile char *memory, long pages)
{
	for (long page = 1; page < pages; page++)
		memory[page * STRIDE] = 1; /* many */
	memory[0] = 2;			   /* one */
#ifdef TOO_LARGE
	__asm__ volatile(".rept 600000\nnop\n.endr");
#endif
}

__attribute__((noinline)) unsigned long spin(unsigned long value, long rows, long columns)
{
	for (long row = 0; row < rows; row++) {
		for (long column = 0; column < columns; column++)
			value = value * value + (value >> 7) + (unsigned long)column;
		value ^= (unsigned long)row;
	}
	return value;
}

int main(int count, char **arguments)
{
	long rounds = count > 1 ? atol(arguments[1]) : 1;
	volatile long pages = PAGES, side = 2000;
	volatile unsigned long value = 1;

	for (long round = 0; !rounds || round < rounds; round++) {
		char *memory = mmap(NULL, PAGES * STRIDE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		madvise(memory, PAGES * STRIDE, MADV_NOHUGEPAGE);
		touch(memory, pages);
		munmap(memory, PAGES * STRIDE);
		value = spin(value, side, side);
	}
	return 0;
}
