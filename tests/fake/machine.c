/* The scripted kernel's clocks, credentials and files. */
#include <limits.h>
#include <stdio.h>

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/pseudofile.h"
#include "pmtop/linux/self.h"
#include "pmtop/linux/signals.h"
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

/*
 * With the fact "cpus N", CPU n spends 60 + 30n mod 90 percent in user mode and 10 in the kernel.
 */
static void print_cpu_times(char *out, size_t size, int cpus)
{
	double ticks = to_seconds(clock_now());

	text_copy(out, size, "cpu  0 0 0 0\n");
	for (int cpu = 0; cpu < cpus; cpu++) {
		int user = (60 + 30 * cpu) % 90;

		text_append(out, size, "cpu%d %.0f 0 %.0f %.0f 0 %.0f 0 0 0 0\n", cpu, user * ticks,
			    6 * ticks, (90 - user) * ticks, 4 * ticks);
	}
	text_append(out, size, "intr 0");
}

/* The linker's --wrap dictates these names. NOLINTBEGIN(bugprone-reserved-identifier) */
int __real_pseudofile_read(const char *path, char *out, size_t size);
int __real_pseudofile_list(const char *path, struct names *names);

int __wrap_pseudofile_read(const char *path, char *out, size_t size)
{
	char moved[PATH_MAX];
	int result = script_call();

	*out = '\0';
	if (!result && text_equal(path, "/proc/stat") && script_value("cpus", 0) > 0) {
		print_cpu_times(out, size, (int)script_value("cpus", 0));
		return 0;
	}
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
