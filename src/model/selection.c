#include "pmtop/model/selection.h"

#include <string.h>

#include "pmtop/base/text.h"

bool selection_is_all(const struct selection *selection)
{
	return !selection->pid_count && !selection->by_user && !selection->text[0] &&
	       !selection->cgroup;
}

bool selection_names(const struct selection *selection, pid_t pid)
{
	for (size_t i = 0; i < selection->pid_count; i++)
		if (selection->pids[i] == pid)
			return true;
	return false;
}

static bool in_subtree(const char *path, const char *top)
{
	return path && text_starts(path, top) && (!top[1] || strchr("/", path[strlen(top)]));
}

bool selection_matches(const struct selection *selection, const struct task *task)
{
	if (selection->cgroup && !in_subtree(task->cgroup, selection->cgroup))
		return false;
	if (selection->pid_count && !selection_names(selection, task->pid))
		return false;
	if (selection->by_user && (selection->uid != task->uid || !task->pid))
		return false;
	return !selection->text[0] || strcasestr(task->command, selection->text) ||
	       strcasestr(task_title(task, selection->cmdline), selection->text);
}

bool selection_equal(const struct selection *a, const struct selection *b)
{
	return a->pids == b->pids && a->cgroup == b->cgroup && a->by_user == b->by_user &&
	       (!a->by_user || a->uid == b->uid) && strcmp(a->text, b->text) == 0 &&
	       (!*a->text || a->cmdline == b->cmdline);
}
