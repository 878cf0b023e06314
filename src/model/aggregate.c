#include "pmtop/model/aggregate.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/cgroup_name.h"
#include "pmtop/model/cgroup_row.h"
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

static struct row *sum_members(const struct frame *frame, struct row *const *members, size_t count,
			       enum row_by by)
{
	struct task *task = name_aggregate(members[0], by);
	struct row_sum sum = row_sum_start(frame->layout, frame_interval(frame),
					   by == BY_PROCESS ? ROW_TASK : ROW_SUM, task);
	const struct row *usage = NULL;
	bool exited = true;

	task_unref(task);
	for (size_t i = 0; i < count; i++) {
		if (members[i]->kind == ROW_CGROUP) {
			usage = members[i];
			continue;
		}
		row_sum_add(&sum, members[i]);
		exited &= members[i]->exited;
	}

	struct row *row = row_sum_finish(&sum);

	row->exited = exited && by == BY_PROCESS;
	row->state = (char)(by == BY_PROCESS ? members[0]->state : exited ? 'X' : 'S');
	if (usage || by == BY_CGROUP)
		cgroup_row_apply(frame, usage, row);
	if (frame->lacks_sleepers)
		row_mark_unrecorded_sleep(frame->layout, row);
	row->lacks_sleepers = frame->lacks_sleepers && by != BY_PROCESS;
	/* A task that moved brings counts from its old cgroup, so the sum may be too high or too
	 * low. */
	for (size_t slot = 0; by == BY_CGROUP && row->moved && slot < row->slot_count; slot++)
		if (row->readings[slot].status == STATUS_OK)
			row->readings[slot].caveat = CAVEAT_MOVED;
	return row;
}

struct row_list aggregate_rows(const struct frame *frame, struct row *const *rows, size_t count,
			       enum row_by by)
{
	AUTO_FREE struct row **sorted = xmemdup(rows, count * sizeof(struct row *));
	struct row_list sums = { 0 };

	qsort_r(sorted, count, sizeof(struct row *), compare_rows, &by);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && aggregate_compare(sorted[first], sorted[end], by) == 0)
			end++;
		APPEND(sums.items, sums.count,
		       row_is_pseudo(sorted[first])
			       ? row_ref(sorted[first])
			       : sum_members(frame, sorted + first, end - first, by));
	}
	return sums;
}

const struct aggregate_totals *aggregate_find_totals(const struct frame *frame, enum row_by by,
						     const struct selection *selection)
{
	for (size_t i = 0; i < frame->aggregate_total_count; i++) {
		const struct aggregate_totals *totals = &frame->aggregate_totals[i];

		if (totals->by == by && selection_equal(&totals->selection, selection))
			return totals;
	}
	return NULL;
}

struct wanted_key {
	const struct row *row;
	enum row_by by;
};

static bool is_before(const void *item, const void *key)
{
	const struct wanted_key *wanted = key;

	return aggregate_compare(*(struct row *const *)item, wanted->row, wanted->by) < 0;
}

/* Returns the index of the row's key, or the number of totals if it is not there. */
static size_t find_key(const struct aggregate_totals *totals, const struct row *row)
{
	const struct row_list *rows = &totals->rows;
	size_t at = bisect(rows->items, rows->count, sizeof(struct row *),
			   &(struct wanted_key){ row, totals->by }, is_before);

	return at < rows->count && !aggregate_compare(rows->items[at], row, totals->by)
		       ? at
		       : rows->count;
}

bool *aggregate_find_all(const struct aggregate_totals *totals, struct row *const *rows,
			 size_t count)
{
	bool *found = xcalloc(totals->rows.count + 1, sizeof(*found));

	for (size_t i = 0; i < count; i++)
		found[find_key(totals, rows[i])] = true;
	return found;
}

/* Uses the engine's totals, because a sum of the members' totals would fall when one exits. */
static void use_running_totals(struct row *sum, const struct frame *frame, enum row_by by,
			       struct selection selection)
{
	const struct aggregate_totals *totals = aggregate_find_totals(frame, by, &selection);

	/* A filter that matches the row's own name leaves out none of its tasks. */
	if (*selection.text && by != BY_PROCESS &&
	    selection_matches_row_name(&selection, sum->task)) {
		selection.text[0] = '\0';
		if (aggregate_find_totals(frame, by, &selection))
			totals = aggregate_find_totals(frame, by, &selection);
	}
	if (!totals)
		return;

	size_t index = find_key(totals, sum);

	for (size_t slot = 0; slot < sum->slot_count; slot++)
		sum->readings[slot].total =
			index < totals->rows.count ? totals->rows.items[index]->readings[slot].total
						   : 0;
}

struct row_list aggregate_frame(const struct frame *frame, const struct settings *settings,
				const struct row *only)
{
	struct selection selection = settings_selection(settings);
	size_t rows = frame->row_count + (settings->by == BY_CGROUP ? frame->cgroups.count : 0);
	AUTO_FREE struct row **members = xresize(NULL, rows, sizeof(struct row *));
	size_t count = 0;

	for (size_t i = 0; i < rows; i++) {
		struct row *row = i < frame->row_count ? frame->rows[i]
						       : frame->cgroups.items[i - frame->row_count];

		if ((!only || aggregate_compare(only, row, settings->by) == 0) &&
		    selection_matches(&selection, row->task))
			members[count++] = row;
	}

	struct row_list sums = aggregate_rows(frame, members, count, settings->by);

	for (size_t i = 0; i < sums.count; i++)
		if (!row_is_pseudo(sums.items[i]))
			use_running_totals(sums.items[i], frame, settings->by, selection);
	return sums;
}
