/* The scripted kernel's clocks, credentials and files. */
#include <limits.h>
#include <stdio.h>

#include "pmtop/sys/clock.h"
#include "pmtop/sys/pseudofile.h"
#include "pmtop/sys/self.h"
#include "pmtop/sys/signals.h"
#include "script.h"

#define BOOT_NS (1800000000 * NS_PER_S)

uint64_t clock_now(void)
{
	return script()->now_ns;
}

uint64_t clock_since_boot(void)
{
	return clock_now();
}

uint64_t clock_boot(void)
{
	return BOOT_NS;
}

uint64_t clock_wall(void)
{
	const double *step = script_fact("clock-step", 0, 0, 0, 0);

	return BOOT_NS + clock_now() +
	       (step && script_now() >= step[0] ? (uint64_t)(int64_t)(step[1] * 1e9) : 0);
}

void clock_pause(uint64_t ns)
{
	script()->now_ns += ns;
}

/* Shortened, so that trials of groups leave the script's times where it put them. */
void clock_spin(UNUSED uint64_t ns)
{
	clock_pause(NS_PER_US);
}

uid_t self_uid(void)
{
	return (uid_t)script_value("uid", 0);
}

bool self_capable(UNUSED int capability)
{
	return self_uid() == 0;
}

size_t self_raise_descriptor_limit(void)
{
	return (size_t)script_value("limit", script_value("nofile", 20000));
}

uint64_t self_locked_memory_limit(void)
{
	return 8 << 20;
}

bool self_pin(UNUSED int cpu)
{
	return !script_call();
}

void self_unpin(void)
{
}

void self_exercise(void)
{
	clock_pause(NS_PER_US);
}

/* The linker's --wrap dictates these names. NOLINTBEGIN(bugprone-reserved-identifier) */
int __real_pseudofile_read(const char *path, char *out, size_t size);
int __real_pseudofile_list(const char *path, struct names *names);

int __wrap_pseudofile_read(const char *path, char *out, size_t size)
{
	char moved[PATH_MAX];
	int result = script_call();

	*out = '\0';
	snprintf(moved, sizeof(moved), "%s%s", script()->root, path);
	return result ? result : __real_pseudofile_read(moved, out, size);
}

int __wrap_pseudofile_list(const char *path, struct names *names)
{
	char moved[PATH_MAX];
	int result = script_call();

	*names = (struct names){ 0 };
	snprintf(moved, sizeof(moved), "%s%s", script()->root, path);
	return result ? result : __real_pseudofile_list(moved, names);
}

/* NOLINTEND(bugprone-reserved-identifier) */
