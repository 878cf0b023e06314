#include "pmtop/model/selection.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/text.h"

bool selection_is_all(const struct selection *selection)
{
	return !selection->pid_count && !selection->tid_count && !selection->by_user &&
	       !selection->text[0] && !selection->cgroup;
}

bool selection_names(const struct selection *selection, pid_t pid)
{
	for (size_t i = 0; i < selection->pid_count; i++)
		if (selection->pids[i] == pid)
			return true;
	return false;
}

bool selection_names_task(const struct selection *selection, const struct task *task)
{
	if (!selection->tid_count || !task->tid)
		return selection_names(selection, task->pid);
	return selection_names(
		&(struct selection){ .pids = selection->tids, .pid_count = selection->tid_count },
		task->tid);
}

/*
 * The kernel keeps only the start of a long name. The whole name is usually in the command line, as
 * the program or as a script. If it isn't, any text that starts with the short name matches.
 */
static bool matches_long_name(const char *text, const struct task *task)
{
	char start[TASK_NAME_MAX + 1], whole[NAME_MAX + 1];
	bool in_cmdline = false;

	if (strlen(task->command) != TASK_NAME_MAX)
		return false;
	text_copy(start, sizeof(start), task->command);
	/* A character that was cut in two has become question marks. */
	while (start[1] && text_ends(start, "?"))
		start[strlen(start) - 1] = '\0';
	for (const char *at = task->cmdline; at && (at = strstr(at, start)); at++) {
		size_t length = strlen(start) + strcspn(at + strlen(start), " /");

		if ((at != task->cmdline && at[-1] != '/' && at[-1] != ' ') || at[length] == '/')
			continue;
		text_copy(whole, MIN(length + 1, sizeof(whole)), at);
		/* Where a name has spaces, only the text says how far it goes. */
		if (strcasestr(whole, text) || strncasecmp(at, text, strlen(text)) == 0)
			return true;
		in_cmdline = true;
	}
	return !in_cmdline && strncasecmp(text, start, strlen(start)) == 0;
}

bool selection_matches_row_name(const struct selection *selection, const struct task *task)
{
	const char *text = selection->text;
	char label[CGROUP_LABEL_MAX];

	if (selection->row_name == NAMED_BY_TASK)
		return strcasestr(task->command, text);
	if (selection->row_name == NAMED_BY_USER)
		return strcasestr(task->user, text);
	if (!task->cgroup)
		return false;
	cgroup_label(task->cgroup, label);
	/* A container's whole id is longer than its label. */
	return strcasestr(label, text) ||
	       (strcasestr(text, label) && strcasestr(task->cgroup, text));
}

bool selection_matches(const struct selection *selection, const struct task *task)
{
	if (selection->cgroup && !cgroup_is_within(task->cgroup, selection->cgroup))
		return false;
	if ((selection->pid_count || selection->tid_count) &&
	    !selection_names_task(selection, task))
		return false;
	if (selection->by_user && (selection->uid != task->uid || !task->pid))
		return false;
	return !selection->text[0] || strcasestr(task->command, selection->text) ||
	       strcasestr(task_title(task, selection->cmdline), selection->text) ||
	       matches_long_name(selection->text, task) ||
	       selection_matches_row_name(selection, task);
}

bool selection_equal(const struct selection *a, const struct selection *b)
{
	return a->pids == b->pids && a->cgroup == b->cgroup && a->by_user == b->by_user &&
	       (!a->by_user || a->uid == b->uid) && strcmp(a->text, b->text) == 0 &&
	       (!*a->text || (a->cmdline == b->cmdline && a->row_name == b->row_name));
}
