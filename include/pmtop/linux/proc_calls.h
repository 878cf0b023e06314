/*
 * What /proc says about a task's system calls and open files. All of it is read with the rights of
 * pmtop's caller. Failures are as in proc.h.
 */
#ifndef PMTOP_LINUX_PROC_CALLS_H
#define PMTOP_LINUX_PROC_CALLS_H

#include <limits.h>

#include "pmtop/linux/call_report.h"

/*
 * Names the call that a thread is blocked in, or for a target of files that call's file; or gives
 * "" if there is none. Fails as proc_thread_call() does.
 */
int proc_calls_current(const struct call_target *target, pid_t pid, pid_t tid, char name[PATH_MAX]);

/* Whether pmtop's caller is refused a look at the process's files. */
bool proc_calls_denied(pid_t pid);

/* The processes that a thread has started and not yet reaped; the first hundreds of them. */
struct pids proc_calls_children(pid_t pid, pid_t tid);

/* The bytes that have passed through a task's calls. A process's include its reaped children's. */
int proc_calls_bytes(pid_t pid, pid_t tid, uint64_t *read_bytes, uint64_t *written_bytes);

struct positioned_file {
	int descriptor;
	char *path; /* not yet safe to print */
	uint64_t position;
	bool readable, writable;
};

struct open_files {
	struct positioned_file *items;
	size_t count;
	bool cut; /* the process has more descriptors than were looked at */
};

/* Those that have a path and are no folder. */
struct open_files proc_calls_open_files(pid_t pid);
void open_files_free(struct open_files *files);

#endif
