/*
 * The few facts about tasks that are read at every refresh, straight from /proc: libproc2 costs
 * several times as much a task. Failures are negative errno values, and -ESRCH means gone.
 * A tid of 0 stands for the whole process.
 */
#ifndef PMTOP_SYS_PROC_H
#define PMTOP_SYS_PROC_H

#include <sys/types.h>

#include "pmtop/base/proc_stat.h"

struct proc_sched {
	uint64_t cpu_ns, switches, migrations;
	size_t threads; /* in its process, or 0 if the kernel doesn't say */
};

struct proc_machine {
	double load;
	pid_t last_pid;	  /* the newest id given out in this namespace */
	uint64_t forks;	  /* since boot, in every namespace */
	uint64_t busy_ns; /* time in tasks since boot, over all CPUs */
};

struct pids {
	pid_t *items; /* ascending; the caller frees it */
	size_t count;
};

int proc_processes(struct pids *pids);
int proc_threads(pid_t pid, struct pids *tids);
int proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat);
/*
 * The same for one thread's use, at about half the cost: once allowed, it keeps the files of the
 * last few tasks open.
 */
#define PROC_KEPT_MAX 127
void proc_allow_keeping(bool allowed);
int proc_stat_again(pid_t pid, pid_t tid, struct proc_stat *out);

int proc_sched(pid_t pid, pid_t tid, struct proc_sched *sched);
int proc_machine(struct proc_machine *machine);

/* CPU time used so far. A process's includes its dead threads, and takes no descriptor to read. */
int proc_cpu_time(pid_t pid, pid_t tid, uint64_t *ns);

/* A thread's CPU time through a descriptor that stays open, which is several times cheaper. */
int proc_clock_open(pid_t pid, pid_t tid);
int proc_clock_read(int fd, uint64_t *ns);
void proc_clock_close(int fd);

/* Whether this kernel tells migrations through proc_sched(). */
bool proc_has_migrations(void);

/* Whether /proc is mounted, and for this PID namespace. */
bool proc_usable(void);

/* Clock ticks, as /proc counts them, in nanoseconds. */
uint64_t proc_ticks_to_ns(uint64_t ticks);

#endif
