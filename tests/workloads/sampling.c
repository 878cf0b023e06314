/*
 * sampling MODE [N]: workloads that a careless sampler gets wrong.
 *
 *   threads N      N times, a thread of 0.6 ms and then 1.8 ms in the main one
 *   processes N    the same, with children that nobody waits for
 *   bursts N       N times, 300 page faults at once and then 300 slowly
 *   waits N        in a new thread, a loop of N short waits, the first in a function of its own
 *   short-waiters  threads that wait once and end, for each of which the main one waits
 *   walk N         N ms in stacks that all differ, under two callers that have 75% and 25%
 *
 * The first two print "ready". `threads` ends by printing the nanoseconds of CPU time in the short
 * threads, and in all.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The barrier keeps a call from being a tail call, and the number keeps functions apart. */
#define KEPT __attribute__((noinline, used))
#define BARRIER(number) __asm__ volatile("" : : "r"(number))
#define US 1000L

static long count, short_ns;

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline __attribute__((always_inline)) long burn(long ns)
{
	long start = now(CLOCK_THREAD_CPUTIME_ID), used;

	do
		for (int i = 0; i < 100000; i++)
			BARRIER(i);
	while ((used = now(CLOCK_THREAD_CPUTIME_ID) - start) < ns);
	return used;
}

static void run_thread(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, NULL) || pthread_join(thread, NULL))
		exit(1);
}

KEPT static void *request(void *unused)
{
	short_ns += burn(600 * US);
	return unused;
}

KEPT static void steady(void)
{
	BARRIER(burn(1800 * US));
}

static void short_tasks(int as_processes)
{
	puts("ready");
	fflush(stdout);
	signal(SIGCHLD, SIG_IGN);
	for (long i = 0; i < count; i++, steady()) {
		if (!as_processes)
			run_thread(request);
		else if (!fork())
			_exit(request(NULL) != NULL);
	}
	printf("%ld %ld\n", short_ns, now(CLOCK_PROCESS_CPUTIME_ID));
}

static inline __attribute__((always_inline)) void fault(void)
{
	static volatile char *page;

	if (!page)
		page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*page = 1;
	madvise((void *)page, 1, MADV_DONTNEED);
}

KEPT static void burst(void)
{
	for (int i = 0; i < 300; i++)
		fault();
}

KEPT static void trickle(void)
{
	for (int i = 0; i < 300; i++, burn(300 * US))
		fault();
}

KEPT static void first(void)
{
	usleep(100);
	BARRIER(1);
}

KEPT static void others(void)
{
	for (long i = 1; i < count; i++)
		usleep(100);
	BARRIER(2);
}

static void *wait_in_loop(void *unused)
{
	for (long i = 0; i < 14000 / count; i++, others())
		first();
	return unused;
}

KEPT static void *wait_once(void *unused)
{
	usleep(100);
	BARRIER(3);
	return unused;
}

KEPT static void leaf(void)
{
	for (int i = 0; i < 100000; i++)
		BARRIER(i);
}

KEPT static void three_quarters(void)
{
	for (int i = 0; i < 3; i++)
		leaf();
	BARRIER(4);
}

KEPT static void one_quarter(void)
{
	leaf();
	BARRIER(5);
}

static void left(int depth), right(int depth);

static inline __attribute__((always_inline)) void descend(int depth)
{
	if (depth) {
		(random() & 1 ? left : right)(depth - 1);
	} else {
		three_quarters();
		one_quarter();
	}
}

KEPT static void left(int depth)
{
	descend(depth);
	BARRIER(6);
}

KEPT static void right(int depth)
{
	descend(depth);
	BARRIER(7);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	if (!strcmp(mode, "threads") || !strcmp(mode, "processes")) {
		short_tasks(*mode == 'p');
	} else if (!strcmp(mode, "bursts")) {
		for (long i = 0; i < count; i++, trickle())
			burst();
	} else if (!strcmp(mode, "waits")) {
		run_thread(wait_in_loop);
	} else if (!strcmp(mode, "short-waiters")) {
		for (int i = 0; i < 4000; i++)
			run_thread(wait_once);
	} else if (!strcmp(mode, "walk")) {
		while (now(CLOCK_PROCESS_CPUTIME_ID) < count * 1000 * US)
			left(100);
	} else {
		return 2;
	}
	return 0;
}
