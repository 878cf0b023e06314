/* The identity of a row's task. It is immutable and shared, and all its text is safe to print. */
#ifndef PMTOP_MODEL_TASK_H
#define PMTOP_MODEL_TASK_H

#include <stdatomic.h>
#include <sys/types.h>

#include "pmtop/base/util.h"

#define TASK_NAME_MAX 15 /* the bytes that the kernel keeps of a program's name */

struct task {
	atomic_uint references;
	pid_t pid, ppid;
	pid_t tid; /* 0 for a whole process */
	uid_t uid;
	uint64_t start_ns; /* since boot. With the ids, it tells one task from all others */
	const char *command, *user;
	const char *cmdline, *cgroup; /* NULL where not read */
	struct task
		*cmdline_owner; /* the task that holds `cmdline`, which threads share; or NULL */
};

/* A task's fields, to edit and pass to task_new(). The text is still the task's. */
struct task task_fields(struct task *task);

/* Copies the fields and their text. A command line that is still its owner's is shared instead. */
struct task *task_new(const struct task *fields);
struct task *task_ref(struct task *task);
void task_unref(struct task *task);

/* The command line if it is wanted and known, or else the short name. */
const char *task_title(const struct task *task, bool cmdline);

/* A thread's TID, or a process's PID. */
static inline pid_t task_id(const struct task *task)
{
	return task->tid ? task->tid : task->pid;
}

#endif
