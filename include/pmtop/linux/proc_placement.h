/* Which CPU a thread is on. Anyone may read this of any task that /proc shows them. */
#ifndef PMTOP_LINUX_PROC_PLACEMENT_H
#define PMTOP_LINUX_PROC_PLACEMENT_H

#include "pmtop/base/proc_stat.h"

struct placement {
	bool runnable;
	int cpu;		  /* in whose run queue it is, or else on which it last ran */
	char name[PROC_NAME_MAX]; /* safe to print */
};

/* Failures are as in proc.h. */
int proc_placement(pid_t pid, pid_t tid, struct placement *placement);

/* The CPU that it is pinned to, or -1 if it may run on several. */
int proc_placement_only_cpu(pid_t tid);

#endif
