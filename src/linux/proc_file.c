#include "linux/proc_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

int proc_file_failure(void)
{
	return errno == ENOENT ? -ESRCH : -errno;
}

const char *proc_file_path(char path[TASK_PATH_MAX], pid_t pid, pid_t tid, const char *name)
{
	if (tid)
		snprintf(path, TASK_PATH_MAX, "/proc/%d/task/%d/%s", pid, tid, name);
	else
		snprintf(path, TASK_PATH_MAX, "/proc/%d/%s", pid, name);
	return path;
}

int proc_file_read(pid_t pid, pid_t tid, const char *name, char *out, size_t size, uid_t *owner)
{
	char path[TASK_PATH_MAX];
	struct stat status;
	AUTO_CLOSE int fd = open(proc_file_path(path, pid, tid, name), O_RDONLY | O_CLOEXEC);

	*out = '\0';
	if (fd < 0)
		return proc_file_failure();

	ssize_t got = read(fd, out, size - 1);
	int result = got < 0 ? proc_file_failure() : got ? 0 : -ESRCH;

	out[MAX(got, 0)] = '\0';
	if (owner && fstat(fd, &status) == 0)
		*owner = status.st_uid;
	return result;
}

FILE *proc_file_open(pid_t pid, pid_t tid, const char *name)
{
	char path[TASK_PATH_MAX];

	return fopen(proc_file_path(path, pid, tid, name), "re");
}

const char *proc_file_value(const char *text, const char *key)
{
	const char *found = NULL;

	for (const char *at = text; (at = strstr(at, key)); at++)
		found = at;
	found = found ? strchr(found, ':') : NULL;
	return found ? found + 1 : "0";
}

uint64_t proc_file_count(const char *text, const char *key)
{
	return strtoull(proc_file_value(text, key), NULL, 10);
}

uint64_t proc_ticks_to_ns(uint64_t ticks)
{
	static _Thread_local uint64_t tick_ns;

	if (!tick_ns)
		tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	return ticks * tick_ns;
}
