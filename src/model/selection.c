#include "pmtop/model/selection.h"

#include <string.h>

bool selection_is_all(const struct selection *selection)
{
	return !selection->pid_count && !selection->by_user && !selection->text[0];
}

bool selection_names(const struct selection *selection, pid_t pid)
{
	for (size_t i = 0; i < selection->pid_count; i++)
		if (selection->pids[i] == pid)
			return true;
	return false;
}

bool selection_matches(const struct selection *selection, const struct task *task)
{
	if (selection->pid_count && !selection_names(selection, task->pid))
		return false;
	if (selection->by_user && selection->uid != task->uid)
		return false;
	return !selection->text[0] || strcasestr(task->command, selection->text) ||
	       strcasestr(task_title(task, selection->cmdline), selection->text);
}
