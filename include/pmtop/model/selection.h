/* Which tasks to show: -p, -u, -G and --filter. All zeros selects everything. */
#ifndef PMTOP_MODEL_SELECTION_H
#define PMTOP_MODEL_SELECTION_H

#include "pmtop/model/task.h"

struct selection {
	const pid_t *pids; /* borrowed for the whole run */
	size_t pid_count;
	bool by_user;
	uid_t uid;
	char text[128]; /* part of the name, or of the command line where that is shown */
	bool cmdline;
	const char *cgroup; /* a subtree, or NULL; borrowed for the whole run */
};

bool selection_is_all(const struct selection *selection);
bool selection_equal(const struct selection *a, const struct selection *b);
bool selection_names(const struct selection *selection, pid_t pid);
bool selection_matches(const struct selection *selection, const struct task *task);

#endif
