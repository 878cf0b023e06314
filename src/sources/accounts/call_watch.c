#include "sources/accounts/call_watch.h"

#include "pmtop/base/hash.h"
#include "pmtop/linux/bpf/call_counter.h"
#include "sources/accounts/call_sampler.h"

struct task_key {
	pid_t pid, tid;
	uint64_t start_ns;
};

/* What has been reported of a task, and is in no row yet. */
struct task_calls {
	struct task_key key;
	struct call_list *list;
	bool carried; /* from the interval before */
	UT_hash_handle hh;
};

struct call_watch {
	struct call_target target;
	enum row_detail detail;
	struct call_counter *counter; /* one of these two is NULL */
	struct call_sampler *sampler;
	struct task_calls *tasks;
	bool begun;	      /* it has watched since the start of the interval that goes on */
	bool lacks_calls;     /* any row of the last interval may */
	bool lacks_new_tasks; /* some may have come and gone unseen in it */
};

static struct task_calls *find(const struct call_watch *self, struct task_key key)
{
	struct task_calls *task;

	HASH_FIND(hh, self->tasks, &key, sizeof(key), task);
	return task;
}

/* Returns its list, for the caller to unref. */
static struct call_list *take_out(struct call_watch *self, struct task_calls *task)
{
	struct call_list *list = task->list;

	HASH_DEL(self->tasks, task); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	free(task);
	return list;
}

static void take_report(void *context, const struct call_report *report)
{
	struct call_watch *self = context;
	struct task_key key = { report->pid, report->tid, report->start_ns };
	struct task_calls *task = find(self, key);

	if (!task) {
		task = xcalloc(1, sizeof(*task));
		task->key = key;
		task->list = call_list_new();
		HASH_ADD(hh, self->tasks, key, sizeof(key), task);
	}
	task->list->incomplete |= report->incomplete;
	task->list->denied |= report->denied;
	if (report->name)
		call_list_add(task->list,
			      &(struct call_sum){ .name = report->name,
						  .calls = report->calls,
						  .errors = report->errors,
						  .ns = report->ns,
						  .read_bytes = report->read_bytes,
						  .written_bytes = report->written_bytes });
}

static bool covers(const struct call_target *target, pid_t pid)
{
	return target->everyone || target->root ||
	       selection_names(&(struct selection){ .pids = target->pids.items,
						    .pid_count = target->pids.count },
			       pid);
}

struct call_watch *call_watch_new(struct call_target target, const struct process_table *table)
{
	struct call_watch *self = xcalloc(1, sizeof(*self));
	struct call_sink sink = { take_report, self };
	size_t threads = 0;

	for (size_t i = 0; i < table->count; i++) {
		const struct task_entry *process = table->items[i];

		if (target.root && process->in_tree && !task_has_exited(process))
			APPEND(target.pids.items, target.pids.count, process->pid);
		if (target.root ? process->in_tree : covers(&target, process->pid))
			threads += process->details.threads;
	}
	self->target = target;
	self->detail = target.files ? DETAIL_FILES : DETAIL_SYSCALLS;
	self->counter = call_counter_new(&self->target, threads, sink);
	self->sampler = self->counter ? NULL : call_sampler_new(&self->target, table, sink);
	return self;
}

void call_watch_free(struct call_watch *self)
{
	if (!self)
		return;
	call_counter_free(self->counter);
	call_sampler_free(self->sampler);
	for (struct task_calls *task = self->tasks; task; task = task->hh.next)
		call_list_unref(task->list);
	HASH_FREE(self->tasks);
	free(self->target.pids.items);
	free(self);
}

bool call_watch_has_target(const struct call_watch *self, const struct call_target *target)
{
	const struct call_target *own = &self->target;

	if (own->threads != target->threads || own->everyone != target->everyone ||
	    own->root != target->root)
		return false;
	return own->root || (own->pids.count == target->pids.count &&
			     (!own->pids.count || memcmp(own->pids.items, target->pids.items,
							 own->pids.count * sizeof(pid_t)) == 0));
}

static void finish_list(const struct call_watch *self, struct call_list *list)
{
	list->sampled = self->sampler;
	list->incomplete |= self->lacks_calls;
	call_list_sort(list);
}

/*
 * Calls are read after the clocks. Those of a task that woke in between wait for its next row, as
 * this one is idle, and may not be shown.
 */
static bool woke_too_late(const struct task_calls *task, const struct row *row)
{
	for (size_t i = 0; !row->ran && !row->exited && !task->carried && i < task->list->count;
	     i++)
		if (task->list->items[i].calls)
			return true;
	return false;
}

static void give_lists(struct call_watch *self, struct frame *frame)
{
	for (size_t i = 0; i < frame->row_count; i++) {
		struct row *row = frame->rows[i];

		if (row->kind != ROW_TASK || row->details[self->detail] || !row->task->pid ||
		    !covers(&self->target, row->task->pid))
			continue;

		struct task_calls *task =
			find(self, (struct task_key){ row->task->pid, row->task->tid,
						      row->task->start_ns });
		struct call_list *list =
			task && !woke_too_late(task, row) ? take_out(self, task) : call_list_new();

		/* An idle row is shared with earlier frames, so the frame gets a copy of it. */
		if (row->references > 1) {
			frame->rows[i] = row_copy(row);
			row_unref(row);
		}
		finish_list(self, list);
		/* No sample tells what a task did last. */
		list->incomplete |= self->sampler && frame->rows[i]->exited && !list->count;
		frame->rows[i]->details[self->detail] = list;
	}
}

/*
 * A task that started during the refresh gets its first row in the next, if it is still there then.
 * With -a it always does.
 */
static bool may_get_row(const struct task_calls *task, const struct frame *frame)
{
	struct proc_stat stat;

	return !task->carried &&
	       (frame->whole_machine || (!proc_stat(task->key.pid, task->key.tid, &stat) &&
					 stat.start_ns == task->key.start_ns));
}

/* Returns the sum of the tasks that will never have a row. */
static struct call_list *take_rest(struct call_watch *self, const struct frame *frame)
{
	struct call_list *rest = call_list_new();
	struct task_calls *task, *next;

	HASH_ITER(hh, self->tasks, task, next) {
		task->carried = may_get_row(task, frame);
		if (task->carried)
			continue;

		struct call_list *list = take_out(self, task);

		call_list_merge(rest, list);
		call_list_unref(list);
	}
	rest->incomplete |= self->lacks_new_tasks;
	finish_list(self, rest);
	return rest;
}

void call_watch_read(struct call_watch *self, const struct process_table *table,
		     struct frame *frame)
{
	self->lacks_calls = (self->counter && !call_counter_read(self->counter)) || !self->begun;
	self->lacks_new_tasks = self->sampler && !call_sampler_read(self->sampler, table);
	self->begun = true;
	give_lists(self, frame);
}

/* A tree's remainder is its last row, and is there only when it has something to show. */
static void add_to_tree(const struct call_watch *self, struct frame *frame, struct call_list *rest)
{
	struct call_list *total = frame->total->details[self->detail];
	bool has_row = frame->row_count && frame->rows[frame->row_count - 1]->kind == ROW_REMAINDER;

	total = total ? total : call_list_new();
	frame->total->details[self->detail] = total;
	call_list_merge(total, rest);
	call_list_sort(total);
	if (!has_row && rest->count)
		frame_add(frame, row_new_remainder(frame->layout, STATUS_UNSEEN));
	if (has_row || rest->count)
		frame->rows[frame->row_count - 1]->details[self->detail] = call_list_ref(rest);
}

struct call_list *call_watch_finish(struct call_watch *self, struct frame *frame)
{
	give_lists(self, frame);

	struct call_list *rest = take_rest(self, frame);

	if (self->target.root) {
		add_to_tree(self, frame, rest);
		call_list_unref(rest);
		return call_list_ref(frame->total->details[self->detail]);
	}
	for (size_t i = 0; i < frame->row_count; i++)
		if (frame->rows[i]->details[self->detail])
			call_list_merge(rest, frame->rows[i]->details[self->detail]);
	return rest;
}

uint64_t call_watch_work(struct call_watch *self)
{
	return self->counter ? call_counter_work(self->counter) : call_sampler_work(self->sampler);
}
