#include "pmtop/sys/clock.h"

#include <pthread.h>
#include <time.h>

static uint64_t boot_time;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t clock_wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

uint64_t clock_since_boot(void)
{
	return read_clock(CLOCK_BOOTTIME);
}

static void find_boot_time(void)
{
	boot_time = subtract_capped(clock_wall(), clock_since_boot());
}

uint64_t clock_boot(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_boot_time);
	return boot_time;
}

void clock_pause(uint64_t ns)
{
	struct timespec span = { (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };

	nanosleep(&span, NULL);
}

void clock_spin(uint64_t ns)
{
	for (uint64_t end = clock_now() + ns; clock_now() < end;)
		continue;
}
