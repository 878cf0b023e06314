/*
 * What /proc says about one thread's waiting and I/O. The files of a whole process won't do:
 * schedstat is only its leader's, and io includes the children that it has reaped. Failures are as
 * in proc.h.
 */
#ifndef PMTOP_SYS_PROC_THREAD_H
#define PMTOP_SYS_PROC_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Since the thread started. */
struct thread_totals {
	uint64_t cpu_ns;
	uint64_t queued_ns; /* a wait is added only when it ends */
	uint64_t timeslices;
	uint64_t voluntary, involuntary;
	uint64_t read_bytes, write_bytes;
};

/* Whether this kernel has such a file for each task. */
bool proc_thread_has(const char *file);

/* Each fills in its part: the first three totals, the switches, or the bytes. */
int proc_thread_schedstat(pid_t pid, pid_t tid, struct thread_totals *totals);
int proc_thread_switches(pid_t pid, pid_t tid, struct thread_totals *totals);
int proc_thread_io(pid_t pid, pid_t tid, struct thread_totals *totals);

/* The kernel function that it sleeps in; "" if it is runnable, or another user's. */
int proc_thread_wchan(pid_t pid, pid_t tid, char *function, size_t size);

/*
 * These look at the system call that it sleeps in. They are false where that may not be read, as
 * under Yama for an ordinary user. The first is for a thread that is known to wait on a futex.
 */
bool proc_thread_awaits_mutex(pid_t pid, pid_t tid);
bool proc_thread_awaits_socket(pid_t pid, pid_t tid);

/* Its cgroup in the hierarchy that has CPU quotas, or NULL. The caller frees it. */
char *proc_thread_cpu_cgroup(pid_t pid, pid_t tid);

#endif
