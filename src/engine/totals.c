#include "pmtop/engine/totals.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/aggregate.h"

/* Beyond this many aggregates, those that did not run lose their totals. */
#define AGGREGATES_MAX 65536

/* `before` is the row for the same task or CPU in an earlier frame, or NULL. */
static void carry(struct row *row, const struct row *before)
{
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading *reading = &row->readings[slot];

		reading->total =
			add_capped(before ? before->readings[slot].total : 0, reading->count);
	}
}

void totals_start_row(struct row *row)
{
	carry(row, NULL);
}

static void carry_latest(struct row *row, struct row **latest)
{
	if (!row)
		return;
	carry(row, *latest);
	row_unref(*latest);
	*latest = row_ref(row);
}

/* Both frames are in order. A sleeping task has the same row in both, which is skipped unread. */
static void add_tasks(const struct totals *totals, struct frame *frame, size_t count)
{
	struct row *const *before = totals->previous ? totals->previous->rows : NULL;
	size_t before_count = before ? totals->task_count : 0;

	for (size_t i = 0, at = 0; i < count; i++) {
		struct row *row = frame->rows[i];
		int order = 1;

		/*
		 * The threads of an exited process can be out of order with those of a new process
		 * that reuses its PID.
		 */
		for (; at < before_count; at++) {
			order = before[at] == row ? 0 : frame_compare_rows(before[at], row);
			if (!order || (order > 0 && !before[at]->exited))
				break;
		}

		const struct row *same = at < before_count && !order ? before[at++] : NULL;

		if (same != row)
			carry(row, same);
	}
}

static void add_rows(struct totals *totals, struct frame *frame)
{
	size_t count = frame->row_count;

	for (; count && row_is_pseudo(frame->rows[count - 1]); count--)
		carry_latest(frame->rows[count - 1],
			     &totals->by_kind[frame->rows[count - 1]->kind]);
	add_tasks(totals, frame, count);
	totals->task_count = count;
	for (size_t i = 0; i < frame->cpu_count; i++) {
		while (totals->cpus.count <= (size_t)frame->cpus[i]->cpu)
			APPEND(totals->cpus.items, totals->cpus.count, NULL);
		carry_latest(frame->cpus[i], &totals->cpus.items[frame->cpus[i]->cpu]);
	}
	carry_latest(frame->total, &totals->by_kind[frame->total->kind]);
	carry_latest(frame->machine, &totals->machine);
}

static struct row_list sum_members(const struct frame *frame, const struct settings *settings,
				   bool sleepers_too)
{
	struct row **members = NULL;
	size_t count = 0;

	for (size_t i = 0; i < frame->row_count; i++) {
		struct row *row = frame->rows[i];

		if ((row->ran || sleepers_too) && !row_is_pseudo(row) &&
		    selection_matches(&settings->selection, row->task))
			APPEND(members, count, row);
	}

	struct row_list sums = { 0 };

	if (count)
		sums = aggregate_rows(frame->layout, members, count, settings->by);
	free(members);
	return sums;
}

/* Both lists are in the order of their keys. Takes over `fresh`. */
static struct row_list merge(const struct row_list *kept, struct row_list fresh, enum row_by by)
{
	bool full = kept->count + fresh.count > AGGREGATES_MAX;
	struct row_list merged = { 0 };

	for (size_t old = 0, new = 0; old < kept->count || new < fresh.count;) {
		int order = old == kept->count ? 1
			    : new == fresh.count
				    ? -1
				    : aggregate_compare(kept->items[old], fresh.items[new], by);

		if (order >= 0) {
			carry(fresh.items[new], order ? NULL : kept->items[old]);
			APPEND(merged.items, merged.count, fresh.items[new ++]);
		} else if (!full) {
			APPEND(merged.items, merged.count, row_ref(kept->items[old]));
		}
		old += order <= 0;
	}
	free(fresh.items);
	return merged;
}

/*
 * An aggregate's total is the sum of its own counts, so it does not drop when a member exits. Only
 * when the user switches to other aggregates during a run do they start from their members' totals.
 */
static void add_aggregates(const struct totals *totals, struct frame *frame,
			   const struct settings *settings)
{
	const struct aggregate_totals *before =
		totals->previous ? totals->previous->aggregate_totals : NULL;
	bool same = before && before->by == settings->by &&
		    selection_equal(&before->selection, &settings->selection);
	bool midway = !same && (totals->previous || totals->after_seek);
	struct row_list sums = sum_members(frame, settings, midway);

	if (!midway)
		sums = merge(same ? &before->rows : &(struct row_list){ 0 }, sums, settings->by);
	frame->aggregate_totals =
		xmemdup(&(struct aggregate_totals){ settings->by, settings->selection, sums },
			sizeof(struct aggregate_totals));
}

void totals_add_rows(struct totals *totals, struct frame *frame, bool recorded)
{
	const struct frame *previous = totals->previous;

	if (previous &&
	    (previous->layout != frame->layout || previous->generation != frame->generation))
		totals_clear(totals, false);
	if (!recorded)
		add_rows(totals, frame);
}

void totals_finish_frame(struct totals *totals, struct frame *frame,
			 const struct settings *settings)
{
	if (row_by_kinds[settings->by].aggregate)
		add_aggregates(totals, frame, settings);
	frame_unref(totals->previous);
	totals->previous = frame_ref(frame);
}

void totals_clear(struct totals *totals, bool after_seek)
{
	frame_unref(totals->previous);
	for (size_t i = 0; i < ARRAY_SIZE(totals->by_kind); i++)
		row_unref(totals->by_kind[i]);
	row_unref(totals->machine);
	row_list_free(&totals->cpus);
	*totals = (struct totals){ .after_seek = after_seek };
}
