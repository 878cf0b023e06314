#include "pmtop/linux/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmtop/linux/pseudofile.h"

static uint64_t boot_time;

struct namespace_offsets {
	uint64_t monotonic, since_boot;
};

static struct namespace_offsets offsets;

/* A line has a clock's name, seconds that may be negative, and nanoseconds. */
static uint64_t parse_offset(const char *text, const char *clock)
{
	char *rest = strstr(text, clock);

	if (!rest)
		return 0;

	uint64_t seconds = (uint64_t)strtoll(rest + strlen(clock), &rest, 10);

	return seconds * NS_PER_S + strtoull(rest, NULL, 10);
}

static void read_offsets(void)
{
	char text[256];

	pseudofile_read("/proc/self/timens_offsets", text, sizeof(text));
	offsets.monotonic = parse_offset(text, "monotonic");
	offsets.since_boot = parse_offset(text, "boottime");
}

static const struct namespace_offsets *namespace_offsets(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_offsets);
	return &offsets;
}

uint64_t clock_boot_offset(void)
{
	return namespace_offsets()->since_boot;
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

uint64_t clock_now(void)
{
	return read_clock(CLOCK_MONOTONIC) - namespace_offsets()->monotonic;
}

uint64_t clock_wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

uint64_t clock_since_boot(void)
{
	return read_clock(CLOCK_BOOTTIME) - clock_boot_offset();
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
