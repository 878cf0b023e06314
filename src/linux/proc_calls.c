#include "pmtop/linux/proc_calls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/proc_thread.h"

#define DESCRIPTORS_MAX 256

/*
 * A 64-bit program can have a low stack too. Its auxiliary vector starts with a small type, where a
 * 32-bit program's has a type and its value in the same eight bytes.
 */
static bool is_compat(pid_t pid, pid_t tid, const struct system_call *call)
{
	char bytes[sizeof(uint64_t) + 1] = "";
	uint64_t first;

	if (sizeof(long) == 4 || !system_call_is_32_bit(call))
		return false;
	proc_file_read(pid, tid, "auxv", bytes, sizeof(bytes), NULL);
	memcpy(&first, bytes, sizeof(first));
	return !first || first > UINT32_MAX;
}

static int name_file(const struct call_target *target, pid_t pid, pid_t tid,
		     const struct system_call *call, char name[PATH_MAX])
{
	struct descriptor_use use = system_call_use(call->number, 0);
	struct system_call again;

	if (!use.place)
		return 0;
	proc_thread_file(pid, tid, (uint32_t)call->arguments[use.place - 1], name, PATH_MAX);
	if (text_starts(name, "socket:["))
		text_copy(name, PATH_MAX, SOCKETS_NAME);
	/* If the thread has moved on, the descriptor may be another file's by now. */
	if (!proc_thread_call(pid, tid, target->root, &again) && again.number == call->number &&
	    again.arguments[use.place - 1] == call->arguments[use.place - 1])
		return 0;
	*name = '\0';
	return -EAGAIN;
}

int proc_calls_current(const struct call_target *target, pid_t pid, pid_t tid, char name[PATH_MAX])
{
	struct system_call call;
	struct proc_stat stat;
	int result = proc_thread_call(pid, tid, target->root, &call);

	*name = '\0';
	/* The kernel's own threads, and io_uring's, have no user stack and make no calls. */
	if (result || call.number < 0 || !call.sp)
		return result;

	bool compat = is_compat(pid, tid, &call);

	if (!target->files)
		system_call_label((uint32_t)call.number, compat, name);
	else if (!compat)
		result = name_file(target, pid, tid, &call, name);
	/* A stopped thread still shows the call that it has left. */
	if (*name && (proc_stat(pid, tid, &stat) || strchr("TtZX", stat.state)))
		*name = '\0';
	return result;
}

bool proc_calls_denied(pid_t pid)
{
	char text[8];
	int result = proc_file_read(pid, 0, "io", text, sizeof(text), NULL);

	/* A kernel without I/O accounting lacks that file. */
	if (result == -ESRCH)
		result = proc_file_read(pid, 0, "auxv", text, sizeof(text), NULL);
	return result != 0;
}

struct pids proc_calls_children(pid_t pid, pid_t tid)
{
	char text[4096], *end;
	struct pids children = { 0 };

	proc_file_read(pid, tid, "children", text, sizeof(text), NULL);
	for (const char *at = text;; at = end) {
		pid_t child = (pid_t)strtol(at, &end, 10);

		/* A number that is not followed by a space has been cut. */
		if (*end != ' ' || end == at)
			return children;
		APPEND(children.items, children.count, child);
	}
}

int proc_calls_bytes(pid_t pid, pid_t tid, uint64_t *read_bytes, uint64_t *written_bytes)
{
	char text[512];
	int result = proc_file_read(pid, tid, "io", text, sizeof(text), NULL);

	*read_bytes = proc_file_count(text, "rchar");
	*written_bytes = proc_file_count(text, "wchar");
	return result;
}

static void add_open_file(struct open_files *files, pid_t pid, int descriptor)
{
	char path[PATH_MAX], again[PATH_MAX], name[32], text[64];

	proc_thread_file(pid, 0, (uint32_t)descriptor, path, sizeof(path));
	snprintf(name, sizeof(name), "fdinfo/%d", descriptor);
	if (*path != '/' || proc_file_read(pid, 0, name, text, sizeof(text), NULL))
		return;
	proc_thread_file(pid, 0, (uint32_t)descriptor, again, sizeof(again));

	long flags = strtol(proc_file_value(text, "flags"), NULL, 8);

	if (text_equal(path, again) && !(flags & O_DIRECTORY))
		APPEND(files->items, files->count,
		       (struct positioned_file){ descriptor, xstrdup(path),
						 proc_file_count(text, "pos"),
						 .readable = (flags & O_ACCMODE) != O_WRONLY,
						 .writable = (flags & O_ACCMODE) != O_RDONLY });
}

struct open_files proc_calls_open_files(pid_t pid)
{
	char path[TASK_PATH_MAX];
	struct open_files files = { 0 };
	DIR *folder = opendir(proc_file_path(path, pid, 0, "fd"));
	size_t seen = 0;

	for (const struct dirent *entry; folder && !files.cut && (entry = readdir(folder));) {
		if (*entry->d_name == '.')
			continue;
		files.cut = seen++ == DESCRIPTORS_MAX;
		if (!files.cut)
			add_open_file(&files, pid, (int)strtol(entry->d_name, NULL, 10));
	}
	if (folder)
		closedir(folder);
	return files;
}

void open_files_free(struct open_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		free(files->items[i].path);
	free(files->items);
	*files = (struct open_files){ 0 };
}
