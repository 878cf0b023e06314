/* Who a process is, through libproc2. It never frees the buffers of a thread that has used it. */
#ifndef PMTOP_SYS_PROCINFO_H
#define PMTOP_SYS_PROCINFO_H

#include "pmtop/sys/proc.h"

struct procinfo {
	pid_t pid;
	uid_t uid;
	struct proc_stat stat;
	const char *cmdline; /* these two are cleaned, and NULL unless asked for */
	const char *cgroup;
};

struct procinfo_query {
	const pid_t *pids; /* NULL for every process */
	size_t count;
	bool cmdline, cgroup;
	/* Called for each process that still exists. The strings last until it returns. */
	void (*found)(const struct procinfo *info, void *context);
	void *context;
};

/* Returns 0 or -errno. */
int procinfo_read(const struct procinfo_query *query);

/* The name of a user, or the number where there is none. The result is never freed. */
const char *procinfo_user_name(uid_t uid);

/* Takes a name or a number. */
bool procinfo_find_user(const char *text, uid_t *uid);

#endif
