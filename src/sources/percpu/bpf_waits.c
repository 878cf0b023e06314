#include "sources/percpu/bpf_waits.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

/* A row that was queued for less than this share of the interval blames nobody. */
#define BLAME_SHARE_MIN 200

/* A throttled row's queued time is known only to within this share of the interval. */
#define THROTTLED_SHARE_MIN 20

/* See bpf_waits_first_ns(). */
#define CROWD_MIN 512
#define FIRST_WAITS_SHARE 50

struct preemption {
	pid_t pid, tid, by;
	uint64_t ns;
};

static void take_wait(const struct accounting_wait_key *key, const struct accounting_wait *wait,
		      void *context)
{
	struct bpf_waits *self = context;

	if (key->preemptor != ACCOUNTING_EXIT) {
		APPEND(self->preemptions, self->preemption_count,
		       (struct preemption){ (pid_t)key->pid, (pid_t)key->tid, (pid_t)key->preemptor,
					    wait->queued_ns });
		return;
	}
	APPEND(self->exits.items, self->exits.count,
	       (struct thread_exit){ .pid = (pid_t)key->pid,
				     .tid = (pid_t)key->tid,
				     .totals = { .cpu_ns = wait->cpu_ns,
						 .queued_ns = wait->queued_ns,
						 .voluntary = wait->voluntary,
						 .involuntary = wait->involuntary,
						 .read_bytes = wait->read_bytes,
						 .write_bytes = wait->write_bytes },
				     .user_ns = wait->user_ns,
				     .system_ns = wait->system_ns,
				     .wall_ns = wait->wall_ns,
				     .born = wait->born });
}

static int compare_exits(const void *left, const void *right)
{
	const struct thread_exit *a = left, *b = right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

static int compare_preemptions(const void *left, const void *right)
{
	const struct preemption *a = left, *b = right;

	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->tid, b->tid);
}

uint64_t bpf_waits_first_ns(const struct request *request, size_t ran, uint64_t span_ns)
{
	return ran < CROWD_MIN || request->all_details || request->focus
		       ? 0
		       : span_ns / FIRST_WAITS_SHARE;
}

void bpf_waits_read(struct bpf_waits *self, struct accounting *accounting, unsigned side,
		    size_t capacity)
{
	*self = (struct bpf_waits){ 0 };

	int result = accounting_drain_waits(accounting, side, take_wait, self);

	self->exits.complete = !result && self->exits.count + self->preemption_count < capacity;
	sort_array(self->exits.items, self->exits.count, sizeof(*self->exits.items), compare_exits);
	sort_array(self->preemptions, self->preemption_count, sizeof(*self->preemptions),
		   compare_preemptions);
}

void bpf_waits_free(struct bpf_waits *self)
{
	free(self->exits.items);
	free(self->preemptions);
}

static int compare_pid(const void *pid, const void *row)
{
	const struct row *other = *(struct row *const *)row;

	return other->kind == ROW_TASK ? COMPARE(*(const pid_t *)pid, other->task->pid) : -1;
}

/* Returns a reference. */
static struct task *name_preemptor(const struct frame *frame, const struct process_table *table,
				   pid_t pid)
{
	const struct task_entry *process = pid ? process_table_find(table, pid) : NULL;
	struct row *const *row = pid && !process ? bsearch(&pid, frame->rows, frame->row_count,
							   sizeof(struct row *), compare_pid)
						 : NULL;

	if (process || row)
		return task_ref(process ? process->task : (*row)->task);
	return task_new(&(struct task){ .pid = pid, .command = pid ? "[exited]" : "[outside]" });
}

/* Others also run while a task is throttled, so the blame is cut down to the rest of its queued
 * time. */
static void blame(struct row *row, const struct preemption *first, const struct preemption *end,
		  const struct frame *frame, const struct process_table *table)
{
	struct waits *waits = row->waits;
	uint64_t limit_ns = subtract_capped(waits->queued_ns, waits->throttled_ns), sum_ns = 0;

	if (waits->throttled_ns && limit_ns < frame->span_ns / THROTTLED_SHARE_MIN)
		return;
	for (const struct preemption *at = first; at < end; at++)
		sum_ns += at->ns;
	for (const struct preemption *at = first; at < end; at++) {
		uint64_t ns =
			sum_ns > limit_ns
				? (uint64_t)((double)at->ns * (double)limit_ns / (double)sum_ns)
				: at->ns;

		/* Many short-lived tasks can together take most of it. */
		if (!ns || (ns < frame->span_ns / BLAME_SHARE_MIN &&
			    (waits->throttled_ns || limit_ns < frame->span_ns / BLAME_SHARE_MIN)))
			continue;

		struct task *task = name_preemptor(frame, table, at->by);

		waits_add_preemptor(waits, task, ns);
		task_unref(task);
	}
	waits_sort(waits);
}

void bpf_waits_blame(const struct bpf_waits *self, struct frame *frame,
		     const struct process_table *table)
{
	size_t first = 0;

	for (size_t i = 0; i < frame->row_count; i++) {
		struct row *row = frame->rows[i];

		if (!row->ran || !row->waits ||
		    row->waits->queued_ns < frame->span_ns / BLAME_SHARE_MIN)
			continue;

		const struct preemption wanted = { .pid = row->task->pid, .tid = row->task->tid };
		size_t end;

		row->waits->preemptors_incomplete = self->lacks_first_waits;
		while (first < self->preemption_count &&
		       compare_preemptions(&self->preemptions[first], &wanted) < 0)
			first++;
		for (end = first; end < self->preemption_count &&
				  !compare_preemptions(&self->preemptions[end], &wanted);)
			end++;
		if (end > first)
			blame(row, self->preemptions + first, self->preemptions + end, frame,
			      table);
		first = end;
	}
}
