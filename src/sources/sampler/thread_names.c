#include "sources/sampler/thread_names.h"

#include "pmtop/base/hash.h"
#include "pmtop/linux/proc.h"

struct thread_name {
	pid_t tid;
	struct stack_frame *name;
	bool exited, gone;
	UT_hash_handle hh;
};

static struct thread_name *find(struct thread_name *table, pid_t tid)
{
	struct thread_name *thread;

	HASH_FIND_INT(table, &tid, thread);
	return thread;
}

void thread_names_free(struct thread_name **table)
{
	for (struct thread_name *thread = *table; thread; thread = thread->hh.next)
		stack_frame_unref(thread->name);
	HASH_FREE(*table);
}

struct stack_frame *thread_names_find(struct thread_name *table, pid_t tid)
{
	const struct thread_name *thread = find(table, tid);

	return thread ? thread->name : NULL;
}

void thread_names_set(struct thread_name **table, struct stack_frames *frames, pid_t tid,
		      const char *text)
{
	struct stack_frame *name = stack_frame_intern(frames, text, "");
	struct thread_name *thread = find(*table, tid);

	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		HASH_ADD_INT(*table, tid, thread);
	}
	stack_frame_unref(thread->name);
	thread->name = name;
	thread->exited = thread->gone = false;
}

void thread_names_read(struct thread_name **table, struct stack_frames *frames, pid_t pid)
{
	struct proc_stat stat;
	struct pids tids;

	for (struct thread_name *thread = *table; thread; thread = thread->hh.next)
		thread->exited = true;
	proc_threads(pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		if (tids.items[i] != pid && !proc_stat(pid, tids.items[i], &stat))
			thread_names_set(table, frames, tids.items[i], stat.name);
	free(tids.items);
}

void thread_names_note_exit(struct thread_name *table, pid_t tid)
{
	struct thread_name *thread = find(table, tid);

	if (thread)
		thread->exited = true;
}

void thread_names_sweep(struct thread_name **table)
{
	struct thread_name *thread, *next;

	HASH_ITER(hh, *table, thread, next) {
		if (thread->gone) {
			HASH_DEL(*table, thread); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
			stack_frame_unref(thread->name);
			free(thread);
		} else {
			thread->gone = thread->exited;
		}
	}
}
