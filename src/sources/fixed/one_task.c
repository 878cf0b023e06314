#include "pmtop/sources/fixed/one_task.h"

#include "pmtop/sources/fixed/stat_source.h"

struct source *one_task_new(struct task *task)
{
	return one_task_new_planned(task, NULL);
}

struct source *one_task_new_planned(struct task *task, struct plan *plan)
{
	return stat_source_new(
		&(struct stat_target){ .task = task,
				       .plan = plan,
				       .tasks = { .pids = &task->pid,
						  .pid_count = 1,
						  .tids = &task->tid,
						  .tid_count = task->tid ? 1 : 0 } });
}
