/*
 * A process's name and user, read through libproc2 or the older libprocps. The first never frees
 * the buffers that it allocates for a calling thread.
 */
#ifndef PMTOP_LINUX_PROCINFO_H
#define PMTOP_LINUX_PROCINFO_H

#include "pmtop/linux/proc.h"

struct procinfo {
	pid_t pid;
	uid_t uid;
	struct proc_stat stat;
};

struct procinfo_query {
	const pid_t *pids; /* NULL for every process */
	size_t count;

	/* Called for each process that still exists.  */
	void (*found)(const struct procinfo *info, void *context);
	void *context;
};

/* Returns 0 or -errno. */
int procinfo_read(const struct procinfo_query *query);

/* The name of a user, or the number if there is no name. The result is never freed. */
const char *procinfo_user_name(uid_t uid);

/* Accepts a user name or a numeric id. */
bool procinfo_find_user(const char *text, uid_t *uid);

#endif
