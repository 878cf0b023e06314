#include "pmtop/view/table/process_tally.h"

#include <utlist.h>

#include "pmtop/base/hash.h"

/* A process whose first thread has exited may have others, which a recording omits as they sleep.
 */
#define EXITED_KEPT 1024

/* One that left the selection is never seen to exit. This many are kept, beyond the sleepers. */
#define ABSENT_KEPT 16384

struct tallied_process {
	struct process_key {
		uint64_t pid, start_ns; /* no start where rows are threads, as each has its own */
	} key;
	uint64_t leader_start_ns;
	bool leader_exited;
	uint64_t seen_in, alive_in; /* frames, from 1 */
	const size_t **counters;
	size_t counter_count;
	struct tallied_list *list;
	struct tallied_process *prev, *next;
	UT_hash_handle hh;
};

static void leave_list(struct tallied_process *process)
{
	if (!process->list)
		return;
	DL_DELETE(process->list->first, process);
	process->list->count--;
}

static void move_to_end(struct tallied_process *process, struct tallied_list *list)
{
	leave_list(process);
	DL_APPEND(list->first, process);
	list->count++;
	process->list = list;
}

static void forget(struct process_tally *self, struct tallied_process *process)
{
	leave_list(process);
	HASH_DEL(self->by_key, process); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	free(process->counters);
	free(process);
}

static bool is_leader(const struct task *task)
{
	return task_id(task) == task->pid;
}

static struct tallied_process *find_or_add(struct process_tally *self, const struct task *task)
{
	struct process_key key = { (uint64_t)task->pid, task->tid ? 0 : task->start_ns };
	struct tallied_process *process;

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashing by bytes */
	HASH_FIND(hh, self->by_key, &key, sizeof(key), process);
	if (process && !(process->leader_exited && is_leader(task) &&
			 task->start_ns > process->leader_start_ns))
		return process;
	/* Its id has been given to another. */
	if (process)
		forget(self, process);
	process = xcalloc(1, sizeof(*process));
	process->key = key;
	HASH_ADD(hh, self->by_key, key, sizeof(key), process);
	self->count++;
	return process;
}

struct tallied_process *process_tally_see(struct process_tally *self, const struct row *row)
{
	struct tallied_process *process = find_or_add(self, row->task);

	process->seen_in = self->frames + 1;
	if (!row->exited)
		process->alive_in = process->seen_in;
	if (is_leader(row->task)) {
		process->leader_exited = row->exited;
		process->leader_start_ns = MAX(process->leader_start_ns, row->task->start_ns);
	}
	move_to_end(process, process->leader_exited && process->alive_in != process->seen_in
				     ? &self->exited
				     : &self->living);
	return process;
}

void process_tally_count(struct tallied_process *process, size_t *counter)
{
	for (size_t i = process->counter_count; i--;)
		if (process->counters[i] == counter)
			return;
	APPEND(process->counters, process->counter_count, counter);
	++*counter;
}

/* Those of this frame stay: with -a, a task's last moments can fall in the next interval. */
static void trim(struct process_tally *self, struct tallied_list *list, size_t limit)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): forget() takes it off this list */
	while (list->count > limit && list->first->seen_in < self->frames)
		forget(self, list->first);
}

void process_tally_end_frame(struct process_tally *self, const struct frame *frame)
{
	self->frames++;
	self->most_living = MAX(self->most_living, frame->processes);
	trim(self, &self->exited, EXITED_KEPT);
	trim(self, &self->living, self->most_living + ABSENT_KEPT);
}

void process_tally_clear(struct process_tally *self)
{
	for (struct tallied_process *process = self->by_key; process; process = process->hh.next)
		free(process->counters);
	HASH_FREE(self->by_key);
	*self = (struct process_tally){ 0 };
}
