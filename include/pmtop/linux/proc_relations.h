/* How a task stands to others: its children, its tracer, its namespace and what it shares. */
#ifndef PMTOP_LINUX_PROC_RELATIONS_H
#define PMTOP_LINUX_PROC_RELATIONS_H

#include "pmtop/linux/proc.h"

struct proc_relations {
	pid_t pid;
	uid_t uid;	 /* the effective one */
	pid_t tracer;	 /* a thread; or 0 */
	pid_t inner_tid; /* as the task itself knows it */
	bool nested;	 /* its PID namespace is below pmtop's */
};

/* Failures are as in proc.h. */
int proc_relations(pid_t tid, struct proc_relations *relations);

/* The children that a thread started, or for tid 0 that any thread did. The oldest comes first. */
void proc_children(pid_t pid, pid_t tid, struct pids *children);

/* The thread of a process that has this id in its own namespace; or 0. */
pid_t proc_find_inner_thread(pid_t pid, pid_t inner_tid);

/*
 * The thread that has this id, of another process that is in the same PID namespace and that also
 * maps the shared memory which `pid` has at `address`; or 0.
 */
pid_t proc_find_sharing_thread(pid_t pid, uint64_t address, pid_t inner_tid);

/* Of a child of pmtop that has exited and is not yet reaped, as a shell reports it; or -1. */
int proc_exit_status(pid_t child);

/* The process that a pidfd refers to; or 0. */
pid_t proc_pidfd_process(pid_t pid, pid_t tid, uint32_t fd);

/* The thread's cgroup, safe to print, if that is frozen; or NULL. The caller frees it. */
char *proc_frozen_cgroup(pid_t pid, pid_t tid);

#endif
