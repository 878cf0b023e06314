#include "sources/why/descriptors/awaited_files.h"

#include <errno.h>

#include "pmtop/linux/proc_thread.h"
#include "sources/why/descriptors/likely_owners.h"
#include "sources/why/descriptors/other_ends.h"

#define THREADS_MAX 512
#define THREADS_FREE_OF_CHARGE 4
#define ANCESTORS_MAX 32

static void add_descriptor(struct awaited_files *files, struct descriptor at)
{
	struct open_file file;

	if (at.fd >= 0 && !proc_fd_file(at, &file))
		APPEND(files->keys, files->count, file_key(file.id));
}

static void add_call(struct awaited_files *files, struct wait_sets *sets,
		     const struct descriptor_call *call)
{
	const struct set_member *members;
	size_t count;

	if (!call_is_on_set(call)) {
		add_descriptor(files, call->at);
		add_descriptor(files,
			       (struct descriptor){ call->at.pid, call->at.tid, call->out_fd });
		return;
	}
	files->partial |= !wait_sets_members(sets, call, &members, &count);
	for (size_t i = 0; i < count; i++)
		if (members[i].awaited.access && members[i].file.type)
			APPEND(files->keys, files->count, file_key(members[i].file.id));
}

bool call_awaits(struct wait_sets *sets, const struct descriptor_call *call, uint64_t key)
{
	struct awaited_files files = { 0 };
	bool found = false;

	add_call(&files, sets, call);
	for (size_t i = 0; i < files.count; i++)
		found |= files.keys[i] == key;
	free(files.keys);
	return found;
}

static bool is_descendant(pid_t pid)
{
	for (int i = 0; i < ANCESTORS_MAX && pid > 0 && pid != getpid(); i++)
		pid = parent_of(pid);
	return pid == getpid();
}

static void add_thread(struct awaited_files *files, struct wait_sets *sets, pid_t pid, pid_t tid)
{
	char function[WAIT_FUNCTION_MAX];
	struct descriptor_call decoded;
	struct system_call call;
	int result = proc_thread_call(pid, tid, false, &call);

	if (result == -EPERM && is_descendant(pid))
		result = proc_thread_call(pid, tid, true, &call);
	files->partial |= result && result != -ESRCH;
	if (result)
		return;
	proc_thread_wchan(pid, tid, function, sizeof(function));
	if (descriptor_call_decode(pid, tid, &call, function, &decoded))
		add_call(files, sets, &decoded);
	else
		files->partial |= descriptor_call_is_opaque(&call, function);
}

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct awaited_files awaited_files_of(struct wait_sets *sets, struct search_budget *budget,
				      pid_t pid)
{
	struct awaited_files files = { 0 };
	struct pids threads = { 0 };
	struct proc_stat stat;
	size_t done = 0;

	if (!proc_stat(pid, 0, &stat) && stat.threads <= THREADS_MAX)
		proc_threads(pid, &threads);
	while (done < threads.count &&
	       (done < THREADS_FREE_OF_CHARGE || search_budget_allows(budget)))
		add_thread(&files, sets, pid, threads.items[done++]);
	files.partial |= !done || done < threads.count;
	free(threads.items);
	sort_array(files.keys, files.count, sizeof(*files.keys), compare_keys);
	return files;
}

bool awaited_files_have(const struct awaited_files *files, uint64_t key)
{
	return files->count && bsearch(&key, files->keys, files->count, sizeof(key), compare_keys);
}
