#include "pmtop/model/snapshot.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

#define EXITED_MAX 10000

struct snapshot *snapshot_new(struct layout *layout)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));

	snapshot->references = 1;
	snapshot->layout = layout_ref(layout);
	snapshot->exit_status = -1;
	return snapshot;
}

struct snapshot *snapshot_ref(struct snapshot *snapshot)
{
	snapshot->references++;
	return snapshot;
}

void snapshot_unref(struct snapshot *snapshot)
{
	if (!snapshot || --snapshot->references)
		return;
	for (size_t i = 0; i < snapshot->row_count; i++)
		row_unref(snapshot->rows[i]);
	for (size_t i = 0; i < snapshot->cpu_count; i++)
		row_unref(snapshot->cpus[i]);
	free(snapshot->cpus);
	row_unref(snapshot->machine);
	row_unref(snapshot->total);
	layout_unref(snapshot->layout);
	free(snapshot->rows);
	free(snapshot);
}

void snapshot_add(struct snapshot *snapshot, struct row *row)
{
	APPEND(snapshot->rows, snapshot->row_count, row);
}

static int compare_rows(const void *left, const void *right)
{
	const struct task *a = (*(struct row *const *)left)->task,
			  *b = (*(struct row *const *)right)->task;

	return a->pid != b->pid	  ? COMPARE(a->pid, b->pid)
	       : a->tid != b->tid ? COMPARE(a->tid, b->tid)
				  : COMPARE(a->start_ns, b->start_ns);
}

void snapshot_sort(struct snapshot *snapshot)
{
	sort_array(snapshot->rows, snapshot->row_count, sizeof(struct row *), compare_rows);
}

static bool lacks_descriptors(const struct row *row)
{
	for (size_t slot = 0; slot < row->slot_count; slot++)
		if (row->readings[slot].status == STATUS_OVER_BUDGET)
			return true;
	return false;
}

/* Counts a process once, however many of its threads qualify. */
static void count_once(size_t *count, pid_t *last, const struct row *row)
{
	if (!row->task->tid || row->task->pid != *last)
		(*count)++;
	*last = row->task->pid;
}

void snapshot_finish(struct snapshot *snapshot)
{
	struct task *nobody = task_new(&(struct task){ 0 });
	pid_t listed = 0, uncounted = 0, over_budget = 0;
	struct row_sum sum;

	row_sum_start(&sum, snapshot->layout, ROW_SUM, nobody);
	for (size_t i = 0; i < snapshot->row_count; i++) {
		const struct row *row = snapshot->rows[i];

		if (row->kind == ROW_TASK && !snapshot->threads)
			snapshot->processes++;
		else if (row->kind == ROW_TASK)
			count_once(&snapshot->processes, &listed, row);
		if ((!row->ran && snapshot->span_ns) || row->kind == ROW_IDLE)
			continue;
		snapshot->overflowed |= row->kind == ROW_REMAINDER;
		row_sum_add(&sum, row);
		snapshot->rows_ran++;
		if (row->kind != ROW_TASK)
			continue;

		bool short_of_descriptors = lacks_descriptors(row);

		if (short_of_descriptors || row_uncounted(row))
			count_once(&snapshot->uncounted, &uncounted, row);
		if (short_of_descriptors)
			count_once(&snapshot->over_budget, &over_budget, row);
	}

	struct row *total = row_sum_finish(&sum);

	snapshot->ran = total->tasks;
	if (snapshot->total)
		row_unref(total);
	else
		snapshot->total = total;
	task_unref(nobody);
}

void snapshot_mark_counters_held(struct snapshot *snapshot)
{
	snapshot->multiplexing.held = true;
	for (size_t i = 0; i < snapshot->row_count; i++)
		if (snapshot->rows[i]->ran)
			row_mark_counters_held(snapshot->rows[i]);
	row_mark_counters_held(snapshot->total);
}

struct row *snapshot_find(const struct snapshot *snapshot, const struct row *wanted)
{
	bool cpu = wanted->kind == ROW_CPU;
	struct row *const *rows = cpu ? snapshot->cpus : snapshot->rows;

	if (wanted->kind == ROW_TREE)
		return snapshot->total->kind == ROW_TREE ? snapshot->total : NULL;
	for (size_t i = 0; i < (cpu ? snapshot->cpu_count : snapshot->row_count); i++)
		if (row_same(rows[i], wanted))
			return rows[i];
	return NULL;
}

static struct row *blank_row(const struct row *row, const struct layout *layout, enum status status)
{
	struct row *blank = row_new(layout, row->kind, row->task, status);

	blank->state = row->state;
	blank->rss_bytes = row->rss_bytes;
	blank->stale = row->stale;
	blank->exited = row->exited;
	blank->cpu_unknown = status == STATUS_PENDING;
	return blank;
}

struct snapshot *snapshot_blank(const struct snapshot *snapshot, struct layout *layout)
{
	struct snapshot *blank = snapshot_new(layout);

	blank->time_ns = snapshot->time_ns;
	blank->boot_ns = snapshot->boot_ns;
	blank->load = snapshot->load;
	blank->threads = snapshot->threads;
	blank->processes = snapshot->processes;
	blank->whole_machine = snapshot->whole_machine;
	for (size_t i = 0; i < snapshot->row_count; i++)
		snapshot_add(blank, blank_row(snapshot->rows[i], layout, STATUS_PENDING));
	blank->total = blank_row(snapshot->total, layout, STATUS_PENDING);
	return blank;
}

void snapshot_keep_exited(struct snapshot *snapshot, const struct snapshot *before)
{
	bool same_counters =
		before->generation == snapshot->generation && before->layout == snapshot->layout;
	size_t kept = 0, own = 0;

	while (own < snapshot->row_count && snapshot->rows[own]->kind == ROW_TASK)
		own++;

	/* The latest to exit come first, so the oldest are the ones that the limit drops. */
	for (size_t i = 0;
	     before->threads == snapshot->threads && i < before->row_count && kept < EXITED_MAX;
	     i++) {
		struct row *row = before->rows[i];

		/* With -a, a task's last moments can fall in the interval after its exit. */
		if (!row->exited ||
		    (row->ran && own &&
		     bsearch(&row, snapshot->rows, own, sizeof(struct row *), compare_rows)))
			continue;
		kept++;
		if (same_counters && !row->ran) {
			snapshot_add(snapshot, row_ref(row));
			continue;
		}

		struct row *idle = blank_row(row, snapshot->layout, STATUS_IDLE);

		for (size_t slot = 0; same_counters && slot < row->slot_count; slot++) {
			const struct reading *last = &row->readings[slot];

			idle->readings[slot].total = last->total;
			/* As idle, what was never counted would have a total of 0. */
			if (!reading_has_count(last) && !last->total)
				idle->readings[slot].status = last->status;
		}
		snapshot_add(snapshot, idle);
	}
}
