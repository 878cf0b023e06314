/*
 * stacks ROUNDS [DEPTH [FRAME_BYTES]]: one leaf under two callers, which give it 75 and 25 percent
 * of its work, DEPTH frames down. It is built without frame pointers. With 0 rounds it never ends.
 * With STACKS_SIGNAL set, the work is done in a signal handler.
 */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "uneven.h"

#define OWN_FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("")

static long rounds, frame_bytes;

static inline __attribute__((always_inline)) void count_down(long count)
{
	while (count--) /* the hot line */
		__asm__ volatile("");
}

OWN_FRAME static void leaf(long count)
{
	count_down(count);
}

OWN_FRAME static void three_quarters(long count)
{
	leaf(3 * count);
	NO_TAIL_CALL();
}

OWN_FRAME static void one_quarter(long count)
{
	leaf(count);
	NO_TAIL_CALL();
}

OWN_FRAME static void work(int unused)
{
	unsigned state = 1;

	(void)unused;
	for (long round = 0; !rounds || round < rounds; round++) {
		long count = uneven_count(&state);

		three_quarters(count);
		one_quarter(count);
	}
}

OWN_FRAME static void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else if (getenv("STACKS_SIGNAL"))
		raise(SIGUSR1);
	else
		work(0);
	NO_TAIL_CALL();
}

OWN_FRAME static void with_room(long depth)
{
	volatile char *room = alloca((size_t)frame_bytes + 1);

	*room = 0;
	descend(depth);
	NO_TAIL_CALL();
}

int main(int count, char **words)
{
	rounds = count > 1 ? atol(words[1]) : 0;
	frame_bytes = count > 3 ? atol(words[3]) : 0;
	signal(SIGUSR1, work);
	if (!rounds) {
		puts("ready");
		fflush(stdout);
	}
	with_room(count > 2 ? atol(words[2]) : 40);
	return 0;
}
