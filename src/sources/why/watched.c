#include "sources/why/watched.h"

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/procinfo.h"

/* A process that has not been seen for this long may have passed its PID on. */
#define TRUSTED_NS (200 * NS_PER_MS)

struct watched_process *watched_find_process(const struct watch *watch, pid_t pid)
{
	struct watched_process *process;

	HASH_FIND_INT(watch->processes, &pid, process);
	return process;
}

static struct watched_thread *find_thread(const struct watch *watch, pid_t tid)
{
	struct watched_thread *thread;

	HASH_FIND_INT(watch->threads, &tid, thread);
	return thread;
}

static struct watched_process *add_process(struct watch *watch, pid_t pid)
{
	struct proc_relations relations;
	struct proc_stat stat;

	if (pid <= 0 || proc_stat(pid, pid, &stat) || proc_relations(pid, &relations) ||
	    relations.pid != pid)
		return NULL;

	struct watched_process *process = xcalloc(1, sizeof(*process));
	const struct watched_process *parent = watched_find_process(watch, stat.ppid);

	*process = (struct watched_process){ pid,
					     stat.ppid,
					     relations.uid,
					     stat.start_ns,
					     .nested = relations.nested,
					     .launched = parent && parent->launched,
					     .seen_at = clock_now() };
	text_copy(process->command, sizeof(process->command), stat.name);
	HASH_ADD_INT(watch->processes, pid, process);
	return process;
}

struct watched_process *watched_process(struct watch *watch, pid_t pid)
{
	struct watched_process *process = watched_find_process(watch, pid);
	uint64_t now = clock_now();

	if (!process)
		return add_process(watch, pid);
	if (!process->gone && now - process->seen_at > TRUSTED_NS) {
		if (proc_is_running(pid, 0, process->start_ns))
			process->seen_at = now;
		else
			watched_end_process(watch, process);
	}
	/* If its PID is reused, the new process is watched once this one has been forgotten. */
	return process->gone ? NULL : process;
}

static struct watched_thread *add_thread(struct watch *watch, struct watched_process *process,
					 pid_t tid)
{
	struct watched_thread *thread = xcalloc(1, sizeof(*thread));

	thread->process = process;
	thread->tid = tid;
	thread->is_target = process->is_whole_target;
	thread->listed_at = MAX(process->listed_at, watch->started_at);
	/* A thread that is new since a recent list has done all that it did since then. */
	thread->accounted_at = process->is_target ? process->listed_at : 0;
	HASH_ADD_INT(watch->threads, tid, thread);
	APPEND(process->threads, process->count, thread);
	process->live_count++;
	return thread;
}

struct watched_thread *watched_thread(struct watch *watch, pid_t tid)
{
	struct watched_thread *thread = find_thread(watch, tid);

	if (thread || tid <= 0)
		return thread;

	struct watched_process *process = watched_process(watch, proc_process_of(tid));

	return process && proc_is_running(process->pid, tid, 0) ? add_thread(watch, process, tid)
								: NULL;
}

struct watched_thread *watched_find(const struct watch *watch, const struct task *task)
{
	const struct watched_process *process = watched_find_process(watch, task->pid);
	struct watched_thread *thread = find_thread(watch, task->tid);

	if (thread && thread->start_ns == task->start_ns)
		return thread;
	for (size_t i = 0; process && i < process->count; i++) {
		thread = process->threads[i];
		if (thread->tid == task->tid && thread->start_ns == task->start_ns)
			return thread;
	}
	return NULL;
}

static struct watched_thread *search_inner(struct watched_process *process, pid_t inner_tid)
{
	struct proc_relations relations;

	for (size_t i = 0; i < process->count; i++) {
		struct watched_thread *thread = process->threads[i];

		if (!thread->gone && !thread->inner_tid && !proc_relations(thread->tid, &relations))
			thread->inner_tid = relations.inner_tid;
		if (!thread->gone && thread->inner_tid == inner_tid)
			return thread;
	}
	return NULL;
}

struct watched_thread *watched_inner_thread(struct watch *watch, struct watched_process *process,
					    pid_t inner_tid)
{
	struct watched_thread *thread =
		process->nested ? search_inner(process, inner_tid) : find_thread(watch, inner_tid);

	if (!thread && process->nested) {
		watched_list_threads(watch, process);
		thread = search_inner(process, inner_tid);
	} else if (!thread && proc_is_running(process->pid, inner_tid, 0)) {
		thread = add_thread(watch, process, inner_tid);
	}
	return thread && thread->process == process ? thread : NULL;
}

void watched_list_threads(struct watch *watch, struct watched_process *process)
{
	uint64_t now = clock_now();
	struct pids tids;

	proc_threads(process->pid, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		pid_t tid = tids.items[i];

		/* A leader that has exited stays in the list. */
		if (!find_thread(watch, tid) &&
		    (tid != process->pid || !process->listed_at || proc_is_running(tid, tid, 0)))
			add_thread(watch, process, tid);
	}
	process->listed_at = now;
	free(tids.items);
}

void watched_end_thread(struct watch *watch, struct watched_thread *thread)
{
	if (thread->gone)
		return;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has this thread */
	HASH_DEL(watch->threads, thread);
	thread->gone = true;
	thread->process->live_count--;
	thread->process->gone_count++;
}

void watched_end_process(struct watch *watch, struct watched_process *process)
{
	for (size_t i = 0; i < process->count; i++)
		watched_end_thread(watch, process->threads[i]);
	process->gone = true;
}

void watched_remove_thread(struct watch *watch, struct watched_process *process, size_t index)
{
	struct watched_thread *thread = process->threads[index];

	watched_end_thread(watch, thread);
	process->gone_count--;
	process->threads[index] = process->threads[--process->count];
	free(thread->wait.what.object);
	call_stack_unref(thread->stack);
	why_step_clear(&thread->queue);
	why_step_clear(&thread->throttle);
	why_step_clear(&thread->neighbour_step);
	why_step_clear(&thread->woke);
	free(thread->shares);
	free(thread);
}

static void remove_process(struct watch *watch, struct watched_process *process)
{
	while (process->count)
		watched_remove_thread(watch, process, process->count - 1);
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the analyzer loses track of uthash's list */
	HASH_DEL(watch->processes, process);
	free(process->threads);
	free(process);
}

void watched_forget(struct watch *watch, uint64_t before)
{
	for (struct watched_process *process = watch->processes, *next; process; process = next) {
		next = process->hh.next;
		for (size_t i = process->count; i--;) {
			const struct watched_thread *thread = process->threads[i];

			if (thread->is_target || thread->sampled_at >= before)
				continue;
			/* Turns find the threads that have exited, but not every process has them.
			 */
			if (thread->gone || (process->clock_read_at < before &&
					     !proc_is_running(process->pid, thread->tid, 0)))
				watched_remove_thread(watch, process, i);
		}
		if (!process->is_target && process->seen_at < before)
			remove_process(watch, process);
	}
}

void watched_age(struct watch *watch)
{
	for (struct watched_process *process = watch->processes; process;
	     process = process->hh.next) {
		recent_age(&process->running);
		recent_age(&process->watched);
		for (size_t i = 0; i < process->count; i++) {
			struct thread_times *times = &process->threads[i]->times;

			recent_age(&process->threads[i]->merged);
			recent_age(&times->watched);
			recent_age(&times->running);
			recent_age(&times->queued);
			recent_age(&times->throttled);
		}
	}
}

void watched_clear(struct watch *watch)
{
	while (watch->processes)
		remove_process(watch, watch->processes); /* NOLINT(clang-analyzer-unix.Malloc) */
	HASH_FREE(watch->reasons);
}

struct why_step watched_step(const struct watched_process *process,
			     const struct watched_thread *thread)
{
	struct task fields = { .pid = process->pid,
			       .ppid = process->ppid,
			       .tid = thread ? thread->tid : 0,
			       .uid = process->uid,
			       .start_ns = thread ? thread->start_ns : process->start_ns,
			       .command = process->command,
			       .user = procinfo_user_name(process->uid) };
	bool is_named = thread && *thread->name && !text_equal(thread->name, process->command);

	return (struct why_step){ task_new(&fields),
				  .thread_name = is_named ? xstrdup(thread->name) : NULL };
}
