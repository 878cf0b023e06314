#include "pmtop/linux/proc_relations.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "linux/cgroup_file.h"
#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define PARENTS_MAX 256 /* threads of one process whose children are listed */

int proc_relations(pid_t tid, struct proc_relations *relations)
{
	char text[16384], *rest;
	int result = proc_file_read(tid, 0, "status", text, sizeof(text), NULL);

	*relations = (struct proc_relations){ .pid = (pid_t)proc_file_count(text, "\nTgid"),
					      .tracer = (pid_t)proc_file_count(text, "\nTracerPid"),
					      .inner_tid = tid };
	relations->uid = (uid_t)strtoul(proc_file_value(text, "\nUid"), &rest, 10);
	relations->uid = (uid_t)strtoul(rest, NULL, 10);
	strtol(proc_file_value(text, "\nNSpid"), &rest, 10);
	while (*rest == '\t') {
		relations->inner_tid = (pid_t)strtol(rest + 1, &rest, 10);
		relations->nested = true;
	}
	return result;
}

static void add_children(pid_t pid, pid_t tid, struct pids *children)
{
	FILE *file = proc_file_open(pid, tid, "children");
	AUTO_FREE char *word = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (getdelim(&word, &size, ' ', file) > 1)
		APPEND(children->items, children->count, (pid_t)strtol(word, NULL, 10));
	fclose(file);
}

/* For a kernel without CONFIG_PROC_CHILDREN. */
static void search_children(pid_t pid, struct pids *children)
{
	struct proc_stat stat;
	struct pids all;

	proc_processes(&all);
	for (size_t i = 0; i < all.count; i++)
		if (!proc_stat(all.items[i], 0, &stat) && stat.ppid == pid)
			APPEND(children->items, children->count, all.items[i]);
	free(all.items);
}

void proc_children(pid_t pid, pid_t tid, struct pids *children)
{
	char path[TASK_PATH_MAX];
	struct pids tids = { 0 };

	*children = (struct pids){ 0 };
	if (access(proc_file_path(path, getpid(), getpid(), "children"), F_OK))
		search_children(pid, children);
	else if (tid)
		add_children(pid, tid, children);
	else
		proc_threads(pid, &tids);
	for (size_t i = 0; i < MIN(tids.count, PARENTS_MAX); i++)
		add_children(pid, tids.items[i], children);
	free(tids.items);
}

pid_t proc_find_inner_thread(pid_t pid, pid_t inner_tid)
{
	struct proc_relations thread;
	struct pids tids;
	pid_t found = 0;

	proc_threads(pid, &tids);
	for (size_t i = 0; !found && i < tids.count; i++)
		if (!proc_relations(tids.items[i], &thread) && thread.inner_tid == inner_tid)
			found = tids.items[i];
	free(tids.items);
	return found;
}

static ino_t pid_namespace(pid_t pid)
{
	char path[TASK_PATH_MAX];
	struct stat status;

	return stat(proc_file_path(path, pid, 0, "ns/pid"), &status) ? 0 : status.st_ino;
}

#define FILE_ID_MAX 64

/*
 * Looks for a shared mapping. If `id` is "", it must hold the address, and `id` is set to its
 * device and inode. Otherwise it must have those.
 */
static bool find_shared_mapping(pid_t pid, uint64_t address, char id[FILE_ID_MAX])
{
	FILE *file = proc_file_open(pid, 0, "maps");
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	bool found = false;

	while (file && !found && getline(&line, &size, file) > 0) {
		char *rest, mode[5], device[24], inode[24], own[FILE_ID_MAX];
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (sscanf(rest, "%4s %*s %23s %23s", mode, device, inode) != 3 ||
		    !strchr(mode, 's'))
			continue;
		snprintf(own, sizeof(own), "%s %s", device, inode);
		found = *id ? text_equal(own, id) : start <= address && address < end;
		if (found)
			text_copy(id, FILE_ID_MAX, own);
	}
	if (file)
		fclose(file);
	return found;
}

pid_t proc_find_sharing_thread(pid_t pid, uint64_t address, pid_t inner_tid)
{
	ino_t namespace = pid_namespace(pid);
	struct proc_relations own;
	struct pids others = { 0 };
	char id[FILE_ID_MAX] = "";
	pid_t found = 0;

	if (!namespace || proc_relations(pid, &own) || !find_shared_mapping(pid, address, id))
		return 0;
	if (own.nested)
		proc_processes(&others);
	else
		APPEND(others.items, others.count, proc_process_of(inner_tid));
	for (size_t i = 0; !found && i < others.count; i++) {
		pid_t other = others.items[i];

		if (other == pid || pid_namespace(other) != namespace)
			continue;

		pid_t tid = own.nested ? proc_find_inner_thread(other, inner_tid) : inner_tid;

		found = tid && find_shared_mapping(other, 0, id) ? tid : 0;
	}
	free(others.items);
	return found;
}

int proc_exit_status(pid_t child)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
		return -1;
	return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

pid_t proc_pidfd_process(pid_t pid, pid_t tid, uint32_t fd)
{
	char name[32], text[512];

	snprintf(name, sizeof(name), "fdinfo/%" PRIu32, fd);
	proc_file_read(pid, tid, name, text, sizeof(text), NULL);
	return MAX((pid_t)proc_file_count(text, "\nPid"), 0);
}

static bool is_frozen(const char *controllers, const char *path)
{
	char text[128];

	if (!*controllers)
		return !cgroup_file_read(cgroup_mount_find(NULL), path, "cgroup.events", text,
					 sizeof(text)) &&
		       cgroup_file_value(text, "frozen");
	return text_lists(controllers, "freezer") &&
	       !cgroup_file_read(cgroup_mount_find("freezer"), path, "freezer.state", text,
				 sizeof(text)) &&
	       text_equal(text, "FROZEN");
}

char *proc_frozen_cgroup(pid_t pid, pid_t tid)
{
	char text[4 * PATH_MAX], *rest = text;

	proc_file_read(pid, tid, "cgroup", text, sizeof(text), NULL);
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		if (line && is_frozen(controllers, line))
			return text_clean(xstrdup(line));
	}
	return NULL;
}
