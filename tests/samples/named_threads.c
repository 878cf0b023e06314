/*
 * Threads get their names in each way that there is. Each runs and sleeps in a function as_NAME,
 * after the name that it then has. One exists before "ready", and goes on when the input ends.
 */
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier) */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PHASE(name)                                                                                \
	__attribute__((noinline)) static void as_##name(void)                                      \
	{                                                                                          \
		work();                                                                            \
		__asm__ volatile("" : : "i"(__LINE__));                                            \
	}

static pthread_barrier_t barrier;

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) static void work(void)
{
	for (long end = cpu_ms() + 70; cpu_ms() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	for (int i = 0; i < 3; i++)
		usleep(5000);
}

PHASE(early)
PHASE(renamed)
PHASE(renamed_heir)
PHASE(renamed_child)
PHASE(given)
PHASE(leader)

static void *heir(void *unused)
{
	as_renamed_heir();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	as_given();
	return unused;
}

static void *early(void *unused)
{
	pthread_t thread;

	pthread_setname_np(pthread_self(), "early");
	puts("ready");
	fflush(stdout);
	getchar();
	as_early();
	pthread_setname_np(pthread_self(), "renamed");
	as_renamed();
	if (!fork()) {
		as_renamed_child();
		_exit(0);
	}
	wait(NULL);
	pthread_create(&thread, NULL, heir, NULL);
	pthread_barrier_wait(&barrier);
	pthread_setname_np(thread, "given");
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_setname_np(pthread_self(), "leader");
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, early, NULL);
	pthread_join(thread, NULL);
	as_leader();
	return 0;
}
