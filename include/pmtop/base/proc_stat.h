/* What /proc/PID/stat says about a task. linux/proc.h reads it, and model/field.c shows it. */
#ifndef PMTOP_BASE_PROC_STAT_H
#define PMTOP_BASE_PROC_STAT_H

#include <sys/types.h>

#include "pmtop/base/util.h"

#define PROC_NAME_MAX 64

struct proc_stat {
	char name[PROC_NAME_MAX]; /* safe to print */
	char state;
	pid_t ppid;
	uint64_t start_ns; /* since boot, in whole clock ticks */
	uint64_t rss_bytes;
	size_t threads;
	/* procinfo_read() leaves the rest 0. */
	uid_t owner; /* of the file, which changes when the task's user does */
	uint64_t minor_faults, major_faults;
	uint64_t user_ns, system_ns;	     /* in whole clock ticks */
	uint64_t child_faults, child_cpu_ns; /* of the children that it has reaped */
	uint64_t child_system_ns;
	uint64_t stack; /* its address, which an exec changes; 0 if that is hidden */
};

/* A leader that has exited shows as a zombie while its process's other threads run on. */
static inline bool proc_stat_has_exited(const struct proc_stat *stat, bool of_thread)
{
	return (stat->state == 'Z' || stat->state == 'X') && (of_thread || stat->threads <= 1);
}

#endif
