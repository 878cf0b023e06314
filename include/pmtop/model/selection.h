/* Which tasks to show: -p, -t, -u, -G and --filter. All zeros selects everything. */
#ifndef PMTOP_MODEL_SELECTION_H
#define PMTOP_MODEL_SELECTION_H

#include "pmtop/model/task.h"

/* The name that a row shows, if that is not its tasks'. The text of a filter matches it too. */
enum row_name {
	NAMED_BY_TASK,
	NAMED_BY_USER,
	NAMED_BY_CGROUP
};

struct selection {
	const pid_t *pids; /* borrowed for the whole run */
	size_t pid_count;
	const pid_t *tids; /* likewise. They narrow only rows that are threads */
	size_t tid_count;
	bool by_user;
	uid_t uid;
	char text[128]; /* part of the name, or of the command line where that is shown */
	bool cmdline;
	enum row_name row_name; /* settings_selection() fills it in */
	const char *cgroup;	/* a subtree, or NULL; borrowed for the whole run */
};

bool selection_is_all(const struct selection *selection);
bool selection_equal(const struct selection *a, const struct selection *b);
bool selection_names(const struct selection *selection, pid_t pid);

/* Whether -p or -t names this very task. */
bool selection_names_task(const struct selection *selection, const struct task *task);

bool selection_matches(const struct selection *selection, const struct task *task);

/* Whether the text is part of the name of the task's row, and so matches all tasks of that row. */
bool selection_matches_row_name(const struct selection *selection, const struct task *task);

#endif
