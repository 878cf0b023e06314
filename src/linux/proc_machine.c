/* The part of proc.h that is about the whole machine. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/pseudofile.h"

static void parse_times(char *text, struct proc_machine *machine)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		IDLE,
		IOWAIT,
		IRQ,
		SOFTIRQ,
		STEAL,
		COUNT
	};
	uint64_t ticks[COUNT];

	for (int i = 0; i < COUNT; i++)
		ticks[i] = strtoull(text, &text, 10);
	machine->busy_ns = proc_ticks_to_ns(ticks[USER] + ticks[NICE] + ticks[SYSTEM]);
	machine->stolen_ns = proc_ticks_to_ns(ticks[IRQ] + ticks[SOFTIRQ] + ticks[STEAL]);
}

static int read_totals(struct proc_machine *machine)
{
	FILE *file = fopen("/proc/stat", "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	if (!file)
		return -errno;
	while (getline(&line, &size, file) > 0) {
		char *rest = line + strcspn(line, " ");

		if (text_starts(line, "cpu "))
			parse_times(rest, machine);
		else if (text_starts(line, "processes "))
			machine->forks = strtoull(rest, NULL, 10);
	}
	fclose(file);
	return 0;
}

/* Only kernels with checkpoint and restore have this file. */
static pid_t read_ns_last_pid(void)
{
	char text[32];

	return pseudofile_read("/proc/sys/kernel/ns_last_pid", text, sizeof(text)) || !*text
		       ? -1
		       : (pid_t)strtol(text, NULL, 10);
}

int proc_machine(struct proc_machine *machine)
{
	char text[128] = "";
	int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);

	*machine = (struct proc_machine){ 0 };
	if (fd < 0)
		return -errno;

	ssize_t got = read(fd, text, sizeof(text) - 1);
	const char *last = strrchr(text, ' ');
	struct statfs system;
	/* lxcfs mounts a file of its own there, with the last PID outside the container. */
	bool replaced = fstatfs(fd, &system) || system.f_type != PROC_SUPER_MAGIC;

	close(fd);
	if (got <= 0 || !last)
		return -EIO;
	machine->load = strtod(text, NULL);
	machine->last_pid = replaced ? read_ns_last_pid() : (pid_t)strtol(last, NULL, 10);
	return read_totals(machine);
}

bool proc_usable(void)
{
	char target[32] = "";

	return readlink("/proc/self", target, sizeof(target) - 1) > 0 &&
	       strtol(target, NULL, 10) == getpid();
}
