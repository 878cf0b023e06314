/*
 * What /proc says about one thread's waiting and I/O. The files of a whole process won't do:
 * schedstat is only its leader's, and io includes the children that it has reaped. Failures are as
 * in proc.h.
 */
#ifndef PMTOP_LINUX_PROC_THREAD_H
#define PMTOP_LINUX_PROC_THREAD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "pmtop/linux/system_calls.h"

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

/*
 * The kernel function that it sleeps in; "" if it is runnable, or another user's. Some kernels have
 * no wchan for any thread, such as Linux 5.10 on x86. Only root may read the stack.
 */
int proc_thread_wchan(pid_t pid, pid_t tid, char *function, size_t size);
int proc_thread_stack_top(pid_t pid, pid_t tid, char *function, size_t size);

/*
 * The system call that it sleeps in. Fails with -EAGAIN if it runs, and with -EPERM if pmtop may
 * not trace it. Yama can limit that to pmtop's descendants.
 */
int proc_thread_call(pid_t pid, pid_t tid, bool descendant, struct system_call *call);

/* The start of what a descriptor is open on, such as "socket:[12]"; or "". */
void proc_thread_file(pid_t pid, pid_t tid, uint32_t fd, char *target, size_t size);

bool proc_thread_is_kernel(pid_t pid, pid_t tid);

/* glibc gives each thread a list for robust mutexes. musl does only if it shares one. */
bool proc_thread_is_glibcs(pid_t tid);

/* Pages that aren't mapped read as zeros. False if none could be read in time. */
bool proc_thread_memory(pid_t pid, pid_t tid, uint64_t address, void *out, size_t size);

/* Reads up to the first page that can't be read. The caller frees the result, which may be NULL. */
char *proc_thread_memory_run(pid_t pid, pid_t tid, uint64_t address, size_t *size);

/* Its cgroup in the hierarchy that has CPU quotas, or NULL. The caller frees it. */
char *proc_thread_cpu_cgroup(pid_t pid, pid_t tid);

#endif
