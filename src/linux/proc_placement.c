#include "pmtop/linux/proc_placement.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "linux/proc_file.h"
#include "pmtop/base/text.h"

/* Numbered as in proc(5). */
#define STATE_FIELD 3
#define PROCESSOR_FIELD 39

int proc_placement(pid_t pid, pid_t tid, struct placement *placement)
{
	char text[1024];
	int result = proc_file_read(pid, tid, "stat", text, sizeof(text), NULL);
	char *name = strchr(text, '('), *rest = strrchr(text, ')');

	if (result || !name || !rest || strlen(rest) < 4)
		return result ? result : -EIO;
	*rest = '\0';
	text_copy(placement->name, sizeof(placement->name), name + 1);
	text_clean(placement->name);
	placement->runnable = rest[2] == 'R';
	rest += 3;
	for (int field = STATE_FIELD + 1; field <= PROCESSOR_FIELD; field++)
		placement->cpu = (int)strtoull(rest, &rest, 10);
	return 0;
}

int proc_placement_only_cpu(pid_t tid)
{
	cpu_set_t allowed;
	size_t cpu = 0;

	if (sched_getaffinity(tid, sizeof(allowed), &allowed) || CPU_COUNT(&allowed) != 1)
		return -1;
	while (!CPU_ISSET(cpu, &allowed))
		cpu++;
	return (int)cpu;
}
