#include "pmtop/linux/proc_thread.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "linux/proc_file.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/kept_files.h"
#include "pmtop/linux/pseudofile.h"
#include "pmtop/linux/self.h"

#define PF_KTHREAD 0x00200000

bool proc_thread_has(const char *file)
{
	char path[TASK_PATH_MAX];

	return access(proc_file_path(path, getpid(), 0, file), F_OK) == 0;
}

/* For the files of which a process's is its leader's. The shorter path is quicker to open. */
static pid_t unless_leader(pid_t pid, pid_t tid)
{
	return tid == pid ? 0 : tid;
}

int proc_thread_schedstat(pid_t pid, pid_t tid, struct thread_totals *totals)
{
	char text[96], *rest = text;
	int result = kept_file_read(pid, unless_leader(pid, tid), KEPT_SCHEDSTAT, text,
				    sizeof(text), NULL);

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

/* The compiler adds suffixes, such as .constprop.0, and a stack has offsets. */
static void keep_name(char *function)
{
	function[*function == '0' ? 0 : strcspn(function, ".+\n")] = '\0';
	text_clean(function);
}

int proc_thread_wchan(pid_t pid, pid_t tid, char *function, size_t size)
{
	int result = kept_file_read(pid, unless_leader(pid, tid), KEPT_WCHAN, function, size, NULL);

	keep_name(function);
	return result;
}

int proc_thread_stack_top(pid_t pid, pid_t tid, char *function, size_t size)
{
	char text[256];
	int result = proc_file_read(pid, tid, "stack", text, sizeof(text), NULL);
	const char *name = strstr(text, "] ");

	text_copy(function, size, name ? name + 2 : "");
	keep_name(function);
	return result;
}

/* Yama logs each refusal as an attempt to trace, so don't ask where it would refuse. */
static bool yama_allows(bool descendant)
{
	static _Thread_local int scope = -1;
	static _Thread_local bool privileged;
	char text[8];

	if (scope < 0) {
		pseudofile_read("/proc/sys/kernel/yama/ptrace_scope", text, sizeof(text));
		scope = *text ? *text - '0' : 0;
		privileged = self_uid() == 0 && self_capable(CAP_SYS_PTRACE);
	}
	return scope <= (privileged ? 2 : descendant ? 1 : 0);
}

int proc_thread_call(pid_t pid, pid_t tid, bool descendant, struct system_call *call)
{
	char text[256], *rest = text;
	int result = yama_allows(descendant)
			     ? proc_file_read(pid, tid, "syscall", text, sizeof(text), NULL)
			     : -EPERM;

	if (result)
		return result == -EACCES ? -EPERM : result;
	*call = (struct system_call){ .number = strtol(text, &rest, 10) };
	if (rest == text)
		return -EAGAIN;
	for (size_t i = 0; call->number >= 0 && i < ARRAY_SIZE(call->arguments); i++)
		call->arguments[i] = strtoull(rest, &rest, 16);
	call->sp = strtoull(rest, &rest, 16);
	call->pc = strtoull(rest, &rest, 16);
	return 0;
}

void proc_thread_file(pid_t pid, pid_t tid, uint32_t fd, char *target, size_t size)
{
	char name[32], path[TASK_PATH_MAX];

	snprintf(name, sizeof(name), "fd/%" PRIu32, fd);

	ssize_t length = readlink(proc_file_path(path, pid, tid, name), target, size - 1);

	target[MAX(length, 0)] = '\0';
}

bool proc_thread_is_kernel(pid_t pid, pid_t tid)
{
	char text[512];

	proc_file_read(pid, tid, "stat", text, sizeof(text), NULL);

	/* The flags are the seventh field after the name. */
	const char *field = strrchr(text, ')');

	for (int i = 0; field && i < 7; i++)
		field = strchr(field + 1, ' ');
	return field && strtoul(field, NULL, 10) & PF_KTHREAD;
}

bool proc_thread_is_glibcs(pid_t tid)
{
	void *head = NULL;
	size_t size;

	return !syscall(SYS_get_robust_list, tid, &head, &size) && head;
}
