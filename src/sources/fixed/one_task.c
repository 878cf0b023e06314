#include "pmtop/sources/fixed/one_task.h"

#include "pmtop/sources/fixed/stat_source.h"

struct source *one_task_new(struct task *task)
{
	return stat_source_new(
		&(struct stat_target){ .task = task,
				       .tasks = { .pids = &task->pid,
						  .pid_count = 1,
						  .tids = &task->tid,
						  .tid_count = task->tid ? 1 : 0 } });
}
