/*
 * Reads the few facts about tasks that every refresh needs, directly from /proc, because libproc2
 * costs several times as much for each task. Failures are negative errno values, and -ESRCH means
 * that the task no longer exists. A tid of 0 stands for the whole process.
 */
#ifndef PMTOP_LINUX_PROC_H
#define PMTOP_LINUX_PROC_H

#include <sys/types.h>

#include "pmtop/base/proc_stat.h"

struct proc_sched {
	uint64_t cpu_ns, switches, migrations;
	size_t threads; /* in its process, or 0 if the kernel doesn't say */
};

struct proc_machine {
	double load;
	pid_t last_pid;	    /* the last PID allocated in this namespace; -1 if unknown */
	uint64_t forks;	    /* since boot, in every namespace */
	uint64_t busy_ns;   /* time in tasks since boot, over all CPUs */
	uint64_t stolen_ns; /* likewise, in interrupts or taken by a hypervisor */
};

struct pids {
	pid_t *items; /* ascending; the caller frees it */
	size_t count;
};

int proc_processes(struct pids *pids);
int proc_threads(pid_t pid, struct pids *tids);

/* The process that a thread belongs to, or 0. */
pid_t proc_process_of(pid_t tid);

int proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat);

/*
 * The same for a task that is read at every refresh (see kept_files.h), and with its exact RSS.
 * That of proc_stat() is the kernel's estimate, which is off by up to a batch of pages on each CPU.
 */
int proc_stat_again(pid_t pid, pid_t tid, struct proc_stat *stat);

/* Whether the task has not exited. Unless `start_ns` is 0, it must have started then. */
static inline bool proc_is_running(pid_t pid, pid_t tid, uint64_t start_ns)
{
	struct proc_stat stat;

	return !proc_stat(pid, tid, &stat) && (!start_ns || start_ns == stat.start_ns) &&
	       !proc_stat_has_exited(&stat, tid);
}

int proc_sched(pid_t pid, pid_t tid, struct proc_sched *sched);

/* The task's cgroup, as cgroup_choose() picks it; or NULL on failure. The caller frees it. */
char *proc_cgroup(pid_t pid, pid_t tid);

/* The same, but only in the v2 hierarchy. */
char *proc_cgroup_v2(pid_t pid);

int proc_machine(struct proc_machine *machine);

/*
 * The CPU time used so far. For a process this includes its exited threads, and reading it needs no
 * descriptor.
 */
int proc_cpu_time(pid_t pid, pid_t tid, uint64_t *ns);

/*
 * These read a thread's CPU time through a descriptor that stays open, which is several times
 * cheaper than proc_cpu_time().
 */
int proc_clock_open(pid_t pid, pid_t tid);
int proc_clock_read(int fd, uint64_t *ns);
void proc_clock_close(int fd);

/* Whether proc_sched() can report migrations on this kernel. */
bool proc_has_migrations(void);

/* Whether /proc is mounted and belongs to this PID namespace. */
bool proc_usable(void);

/* Converts a task's start time, as /proc gives it, to the time of clock_since_boot(). */
uint64_t proc_start_from_ticks(uint64_t ticks);

/* Rounds an exact start time as /proc does. */
uint64_t proc_round_start(uint64_t start_ns);

#endif
