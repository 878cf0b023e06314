#include "pmtop/model/frame.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/row_sum.h"

#define EXITED_MAX 10000

struct frame *frame_new(struct layout *layout)
{
	struct frame *frame = xcalloc(1, sizeof(*frame));

	frame->references = 1;
	frame->layout = layout_ref(layout);
	return frame;
}

struct frame *frame_ref(struct frame *frame)
{
	frame->references++;
	return frame;
}

void frame_unref(struct frame *frame)
{
	if (!frame || --frame->references)
		return;
	row_list_free(&(struct row_list){ frame->rows, frame->row_count });
	row_list_free(&(struct row_list){ frame->cpus, frame->cpu_count });
	row_list_free(&frame->cgroups);
	row_list_free(&frame->parts);
	for (size_t i = 0; i < frame->aggregate_total_count; i++)
		row_list_free(&frame->aggregate_totals[i].rows);
	free(frame->aggregate_totals);
	profile_free(frame->profile);
	why_free(frame->why);
	row_unref(frame->machine);
	row_unref(frame->total);
	layout_unref(frame->layout);
	free(frame->usage);
	free(frame);
}

static struct machine_usage *copy_usage(const struct machine_usage *usage)
{
	return usage ? xmemdup(usage, machine_usage_size(usage->cpu_count)) : NULL;
}

struct frame *frame_copy_head(const struct frame *frame)
{
	struct frame *head = frame_new(frame->layout);

	COPY_FROM_MEMBER(head, frame, layout);
	head->rows = head->cpus = NULL;
	head->row_count = head->kept_count = head->cpu_count = head->aggregate_total_count = 0;
	head->cgroups = head->parts = (struct row_list){ 0 };
	head->aggregate_totals = NULL;
	head->profile = NULL;
	head->why = NULL;
	head->total = frame->total ? row_copy(frame->total) : NULL;
	head->machine = frame->machine ? row_copy(frame->machine) : NULL;
	head->usage = copy_usage(frame->usage);
	for (size_t i = 0; i < frame->aggregate_total_count; i++)
		APPEND(head->aggregate_totals, head->aggregate_total_count,
		       (struct aggregate_totals){ .by = frame->aggregate_totals[i].by,
						  .selection =
							  frame->aggregate_totals[i].selection });
	return head;
}

void frame_add(struct frame *frame, struct row *row)
{
	APPEND(frame->rows, frame->row_count, row);
}

void frame_add_part(struct frame *frame, struct row *row)
{
	APPEND(frame->parts.items, frame->parts.count, row);
	if (!frame->total)
		frame->total = row_ref(row);
}

int frame_compare_rows(const struct row *a, const struct row *b)
{
	const struct task *x = a->task, *y = b->task;

	return x->pid != y->pid	  ? COMPARE(x->pid, y->pid)
	       : x->tid != y->tid ? COMPARE(x->tid, y->tid)
				  : COMPARE(x->start_ns, y->start_ns);
}

static int compare_rows(const void *a, const void *b)
{
	return frame_compare_rows(*(struct row *const *)a, *(struct row *const *)b);
}

void frame_sort(struct frame *frame)
{
	sort_array(frame->rows, frame->row_count, sizeof(struct row *), compare_rows);
}

/* Counts a process once, however many of its threads qualify. */
static void count_once(size_t *count, pid_t *last, const struct row *row)
{
	if (!row->task->tid || row->task->pid != *last)
		(*count)++;
	*last = row->task->pid;
}

/* Sleeping threads are many, and differ in nothing that a total has. */
static void add_sleepers(struct row_sum *sum, uint64_t threads)
{
	struct reading blocked = reading_make(threads * sum->interval.span_ns, 0, 0);

	for (size_t slot = 0; threads && slot < sum->layout->slot_count; slot++)
		if (layout_account(sum->layout, slot))
			accumulator_add(&sum->accumulators[slot],
					layout_account(sum->layout, slot) == ACCOUNT_BLOCKED
						? &blocked
						: &(struct reading){ .status = STATUS_OK });
}

void frame_finish(struct frame *frame)
{
	struct task *nobody = task_new(&(struct task){ 0 });
	pid_t listed = 0, uncounted = 0, over_budget = 0;
	uint64_t sleepers = 0;
	struct row_sum sum = row_sum_start(frame->layout, frame_interval(frame), ROW_SUM, nobody);

	/* Nothing shows them, and they would lack the sleepers'. */
	sum.without_details = true;
	for (size_t i = 0; i < frame->row_count; i++) {
		const struct row *row = frame->rows[i];

		rows_prefetch(frame->rows, i, frame->row_count);
		if (row->kind == ROW_TASK && !frame->threads)
			frame->processes++;
		else if (row->kind == ROW_TASK)
			count_once(&frame->processes, &listed, row);
		sleepers += row->sleepers;
		if (row->sleepers || (!row_is_active(row) && frame->span_ns) ||
		    row->kind == ROW_IDLE)
			continue;
		frame->overflowed |= row->kind == ROW_REMAINDER && frame->whole_machine;
		row_sum_add(&sum, row);
		if (row->kind != ROW_TASK)
			continue;

		bool short_of_descriptors = row_has_status(row, STATUS_OVER_BUDGET);

		if (short_of_descriptors || row_uncounted(row))
			count_once(&frame->uncounted, &uncounted, row);
		if (short_of_descriptors)
			count_once(&frame->over_budget, &over_budget, row);
	}

	add_sleepers(&sum, sleepers);

	struct row *total = row_sum_finish(&sum);

	frame->ran = (size_t)total->tasks;
	if (frame->total)
		row_unref(total);
	else
		frame->total = total;
	task_unref(nobody);
}

void frame_mark_counters_held(struct frame *frame)
{
	frame->multiplexing.held = true;
	for (size_t i = 0; i < frame->row_count; i++)
		if (frame->rows[i]->ran)
			row_mark_counters_held(frame->rows[i]);
	row_mark_counters_held(frame->total);
}

struct row *frame_find(const struct frame *frame, const struct row *wanted)
{
	bool cpu = wanted->kind == ROW_CPU;
	struct row *const *rows = cpu ? frame->cpus : frame->rows;

	if (wanted->kind == ROW_TREE)
		return frame->total->kind == ROW_TREE ? frame->total : NULL;
	for (size_t i = 0; i < (cpu ? frame->cpu_count : frame->row_count); i++)
		if (row_same(rows[i], wanted))
			return rows[i];
	return NULL;
}

static struct row *blank_row(const struct row *row, const struct layout *layout, enum status status)
{
	struct row *blank = row_new(layout, row->kind, row->task, status);

	blank->state = row->state;
	blank->stat = row->stat;
	blank->rss_summed = row->rss_summed;
	blank->stale = row->stale;
	blank->exited = row->exited;
	blank->cpu_unknown = status == STATUS_PENDING;
	return blank;
}

struct frame *frame_blank(const struct frame *frame, struct layout *layout)
{
	struct frame *blank = frame_new(layout);

	blank->time_ns = frame->time_ns;
	blank->boot_ns = frame->boot_ns;
	blank->load = frame->load;
	blank->usage = copy_usage(frame->usage);
	blank->threads = frame->threads;
	blank->processes = frame->processes;
	blank->whole_machine = frame->whole_machine;
	for (size_t i = 0; i < frame->row_count; i++)
		frame_add(blank, blank_row(frame->rows[i], layout, STATUS_PENDING));
	blank->total = blank_row(frame->total, layout, STATUS_PENDING);
	return blank;
}

void frame_keep_exited(struct frame *frame, const struct frame *before)
{
	bool same_counters =
		before->generation == frame->generation && before->layout == frame->layout;
	size_t own = 0;

	while (own < frame->row_count && frame->rows[own]->kind == ROW_TASK)
		own++;

	/* The latest to exit come first, so the oldest are the ones that the limit drops. */
	for (size_t i = 0; before->threads == frame->threads && i < before->row_count &&
			   frame->kept_count < EXITED_MAX;
	     i++) {
		struct row *row = before->rows[i];

		/* With -a, a task's last moments can fall in the interval after its exit. */
		if (!row->exited ||
		    (i < before->row_count - before->kept_count && own &&
		     bsearch(&row, frame->rows, own, sizeof(struct row *), compare_rows)))
			continue;
		frame->kept_count++;
		if (same_counters && !row->ran) {
			frame_add(frame, row_ref(row));
			continue;
		}

		struct row *idle = blank_row(row, frame->layout, STATUS_IDLE);

		for (size_t slot = 0; same_counters && slot < row->slot_count; slot++) {
			const struct reading *last = &row->readings[slot];

			idle->readings[slot].total = last->total;
			/* An uncounted event keeps its status, as idle would show 0. */
			if (!reading_has_count(last) && !last->total)
				idle->readings[slot].status = last->status;
		}
		frame_add(frame, idle);
	}
}
