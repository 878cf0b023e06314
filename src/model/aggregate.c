#include "pmtop/model/aggregate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/cgroup_name.h"
#include "pmtop/base/text.h"
#include "pmtop/model/row_sum.h"

bool aggregate_applies(const struct frame *frame, enum row_by by)
{
	return by == BY_PROCESS ? frame->threads : row_by_kinds[by].aggregate;
}

const char *aggregate_key(const struct row *row, enum row_by by)
{
	const struct task *task = row->task;

	if (row_is_pseudo(row) || (by != BY_USER && by != BY_CGROUP))
		return task->command;
	return by == BY_USER ? task->user : task->cgroup ? task->cgroup : "[unknown]";
}

int aggregate_compare(const struct row *a, const struct row *b, enum row_by by)
{
	/* A task that calls itself [idle] must not be added to the idle row. */
	if (row_is_pseudo(a) && row_is_pseudo(b))
		return COMPARE(a->kind, b->kind);
	if (row_is_pseudo(a) || row_is_pseudo(b))
		return row_is_pseudo(a) ? 1 : -1;
	return by == BY_PROCESS ? COMPARE(a->task->pid, b->task->pid)
				: strcmp(aggregate_key(a, by), aggregate_key(b, by));
}

bool aggregate_contains(const struct row *aggregate, const struct row *row,
			const struct settings *settings)
{
	struct selection selection = settings_selection(settings);

	return aggregate_compare(aggregate, row, settings->by) == 0 &&
	       selection_matches(&selection, row->task);
}

static int compare_rows(const void *left, const void *right, void *by)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	int order = aggregate_compare(a, b, *(enum row_by *)by);

	return order ? order
	       : a->task->pid != b->task->pid
		       ? COMPARE(a->task->pid, b->task->pid)
		       : COMPARE(a->task->tid != a->task->pid, b->task->tid != b->task->pid);
}

static struct task *name_aggregate(const struct row *first, enum row_by by)
{
	struct task fields = { .command = aggregate_key(first, by) };
	char label[CGROUP_LABEL_MAX];

	if (by == BY_PROCESS) {
		fields = task_fields(first->task);
		fields.tid = 0;
	} else if (by == BY_USER) {
		fields.user = fields.command;
		fields.uid = first->task->uid;
	} else if (by == BY_CGROUP) {
		fields.cgroup = fields.command;
		fields.command = cgroup_label(fields.cgroup, label);
	}
	return task_new(&fields);
}

static struct row *sum_members(const struct layout *layout, struct row *const *members,
			       size_t count, enum row_by by)
{
	struct task *task = name_aggregate(members[0], by);
	struct row_sum sum;
	bool exited = by == BY_PROCESS;

	row_sum_start(&sum, layout, by == BY_PROCESS ? ROW_TASK : ROW_SUM, task);
	task_unref(task);
	for (size_t i = 0; i < count; i++) {
		row_sum_add(&sum, members[i]);
		exited &= members[i]->exited;
	}
	sum.row->exited = exited;
	sum.row->state = members[0]->state;
	return row_sum_finish(&sum);
}

struct row_list aggregate_rows(const struct layout *layout, struct row *const *rows, size_t count,
			       enum row_by by)
{
	struct row **sorted = xmemdup(rows, count * sizeof(struct row *));
	struct row_list sums = { 0 };

	qsort_r(sorted, count, sizeof(struct row *), compare_rows, &by);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && aggregate_compare(sorted[first], sorted[end], by) == 0)
			end++;
		APPEND(sums.items, sums.count,
		       row_is_pseudo(sorted[first])
			       ? row_ref(sorted[first])
			       : sum_members(layout, sorted + first, end - first, by));
	}
	free(sorted);
	return sums;
}

/* Uses the engine's totals, because a sum of the members' totals would drop when one exits. */
static void use_running_totals(const struct row_list *sums, const struct aggregate_totals *totals)
{
	const struct row_list *kept = &totals->rows;

	for (size_t i = 0, at = 0; i < sums->count; i++) {
		struct row *sum = sums->items[i];
		int order = 1;

		while (at < kept->count &&
		       (order = aggregate_compare(kept->items[at], sum, totals->by)) < 0)
			at++;
		for (size_t slot = 0; !row_is_pseudo(sum) && slot < sum->slot_count; slot++)
			sum->readings[slot].total =
				order ? 0 : kept->items[at]->readings[slot].total;
	}
}

struct row_list aggregate_frame(const struct frame *frame, const struct settings *settings,
				const struct row *only)
{
	const struct aggregate_totals *totals = frame->aggregate_totals;
	struct row **members = xresize(NULL, frame->row_count, sizeof(struct row *));
	size_t count = 0;

	for (size_t i = 0; i < frame->row_count; i++)
		if (aggregate_contains(only ? only : frame->rows[i], frame->rows[i], settings))
			members[count++] = frame->rows[i];

	struct row_list sums = aggregate_rows(frame->layout, members, count, settings->by);

	if (totals && totals->by == settings->by &&
	    selection_equal(&totals->selection, &settings->selection))
		use_running_totals(&sums, totals);
	free(members);
	return sums;
}
