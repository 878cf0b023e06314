#include "pmtop/sys/proc_thread.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/sys/kept_files.h"
#include "pmtop/sys/proc_file.h"
#include "pmtop/sys/pseudofile.h"
#include "pmtop/sys/self.h"

/* What glibc and most other futex mutexes hold while they have waiters. */
#define MUTEX_CONTENDED 2

bool proc_thread_has(const char *file)
{
	char path[TASK_PATH_MAX];

	return access(proc_file_path(path, getpid(), 0, file), F_OK) == 0;
}

int proc_thread_schedstat(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	char text[96], *rest = text;
	int result = kept_file_read(pid, tid, KEPT_SCHEDSTAT, text, sizeof(text), NULL);

	totals->cpu_ns = strtoull(rest, &rest, 10);
	totals->queued_ns = strtoull(rest, &rest, 10);
	totals->timeslices = strtoull(rest, &rest, 10);
	return result;
}

int proc_thread_switches(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	char text[16384];
	int result = proc_file_read(pid, tid, "status", text, sizeof(text), NULL);

	totals->voluntary = proc_file_count(text, "\nvoluntary_ctxt_switches");
	totals->involuntary = proc_file_count(text, "\nnonvoluntary_ctxt_switches");
	return result;
}

int proc_thread_io(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	char text[512];
	int result = proc_file_read(pid, tid, "io", text, sizeof(text), NULL);

	totals->read_bytes = proc_file_count(text, "\nread_bytes");
	totals->write_bytes = proc_file_count(text, "\nwrite_bytes");
	return result;
}

int proc_thread_wchan(pid_t pid, pid_t tid, char *function, size_t size)
{
	int result = proc_file_read(pid, tid, "wchan", function, size, NULL);

	/* The compiler adds suffixes, such as .constprop.0. */
	function[*function == '0' ? 0 : strcspn(function, ".\n")] = '\0';
	text_clean(function);
	return result;
}

/* Yama logs each refusal as an attempt to trace, so don't ask where it would refuse. */
static bool may_read_system_calls(void)
{
	static _Thread_local int allowed = -1;
	char scope[8];

	if (allowed < 0) {
		pseudofile_read("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof(scope));
		allowed = *scope <= '0' ||
			  (*scope < '3' && self_uid() == 0 && self_capable(CAP_SYS_PTRACE));
	}
	return allowed;
}

static bool read_arguments(pid_t pid, pid_t tid, uint64_t arguments[3])
{
	char text[256], *rest = text;

	/* The file has "running" or -1 in place of a system call's number. */
	if (!may_read_system_calls() ||
	    proc_file_read(pid, tid, "syscall", text, sizeof(text), NULL) ||
	    strtol(text, &rest, 10) < 0 || rest == text)
		return false;
	for (size_t i = 0; i < 3; i++)
		arguments[i] = strtoull(rest, &rest, 16);
	return true;
}

bool proc_thread_awaits_mutex(pid_t pid, pid_t tid)
{
	uint64_t arguments[3];

	if (!read_arguments(pid, tid, arguments))
		return false;

	uint32_t operation = (uint32_t)arguments[1] & ~(uint32_t)FUTEX_PRIVATE_FLAG;

	return operation == FUTEX_LOCK_PI ||
	       ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
		(uint32_t)arguments[2] == MUTEX_CONTENDED);
}

bool proc_thread_awaits_socket(pid_t pid, pid_t tid)
{
	char name[32], path[TASK_PATH_MAX], target[16] = "";
	uint64_t arguments[3];

	if (!read_arguments(pid, tid, arguments))
		return false;
	snprintf(name, sizeof(name), "fd/%" PRIu32, (uint32_t)arguments[0]);
	return readlink(proc_file_path(path, pid, tid, name), target, sizeof(target) - 1) > 0 &&
	       text_starts(target, "socket:");
}
