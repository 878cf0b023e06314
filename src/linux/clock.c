#include "pmtop/linux/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmtop/linux/pseudofile.h"

static struct origins {
	uint64_t monotonic_offset, boot_offset; /* of this time namespace */
	uint64_t boot_time;
} origins;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

/* A line has a clock's name, seconds that may be negative, and nanoseconds. */
static uint64_t parse_offset(const char *text, const char *clock)
{
	char *rest = strstr(text, clock);

	if (!rest)
		return 0;

	uint64_t seconds = (uint64_t)strtoll(rest + strlen(clock), &rest, 10);

	return seconds * NS_PER_S + strtoull(rest, NULL, 10);
}

static void read_origins(void)
{
	char text[256];

	pseudofile_read("/proc/self/timens_offsets", text, sizeof(text));
	origins.monotonic_offset = parse_offset(text, "monotonic");
	origins.boot_offset = parse_offset(text, "boottime");
	origins.boot_time =
		subtract_capped(clock_wall(), read_clock(CLOCK_BOOTTIME) - origins.boot_offset);
}

static const struct origins *get_origins(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_origins);
	return &origins;
}

uint64_t clock_boot_offset(void)
{
	return get_origins()->boot_offset;
}

uint64_t clock_now(void)
{
	return read_clock(CLOCK_MONOTONIC) - get_origins()->monotonic_offset;
}

uint64_t clock_wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

uint64_t clock_since_boot(void)
{
	return read_clock(CLOCK_BOOTTIME) - clock_boot_offset();
}

uint64_t clock_boot(void)
{
	return get_origins()->boot_time;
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
