/*
 * The part of totals.h for commands, users and cgroups. Each total is the sum of the aggregate's
 * own counts, so it does not fall when a member exits or moves.
 */
#include <stdlib.h>

#include "engine/totals.h"
#include "pmtop/base/alloc.h"
#include "pmtop/model/aggregate.h"

/* Beyond this many aggregates of one kind, those that have no task left lose their totals. */
#define AGGREGATES_MAX 16384

/* Totals go on when the user switches to other rows, for this many views in all. */
#define VIEWS_MAX 8

static struct row_list sum_members(const struct frame *frame, enum row_by by,
				   const struct selection *selection, bool sleepers_too)
{
	AUTO_FREE struct row **members = NULL;
	size_t count = 0;

	for (size_t i = 0; i < frame->row_count; i++) {
		struct row *row = frame->rows[i];

		if ((row_is_active(row) || sleepers_too ||
		     frame->layout->accounts & ACCOUNT_BIT(ACCOUNT_BLOCKED)) &&
		    !row_is_pseudo(row) && selection_matches(selection, row->task))
			APPEND(members, count, row);
	}
	return count ? aggregate_rows(frame, members, count, by) : (struct row_list){ 0 };
}

/*
 * Adds the earlier aggregates that `sums` lacks. With `carry`, the others' totals continue from the
 * earlier ones. Both lists are in the order of their keys.
 */
static void merge(struct row_list *sums, const struct row_list *earlier, enum row_by by, bool carry)
{
	struct row_list merged = { 0 };

	for (size_t old = 0, now = 0; old < earlier->count || now < sums->count;) {
		int order = old == earlier->count ? 1
			    : now == sums->count
				    ? -1
				    : aggregate_compare(earlier->items[old], sums->items[now], by);

		if (order >= 0 && carry)
			row_carry_totals(sums->items[now], order ? NULL : earlier->items[old]);
		APPEND(merged.items, merged.count,
		       order >= 0 ? sums->items[now] : row_ref(earlier->items[old]));
		old += order <= 0;
		now += order >= 0;
	}
	free(sums->items);
	*sums = merged;
}

static void drop_dead(struct aggregate_totals *totals, const struct frame *frame)
{
	AUTO_FREE bool *alive = aggregate_find_all(totals, frame->rows, frame->row_count);
	struct row_list kept = { 0 };

	for (size_t i = 0; i < totals->rows.count; i++)
		if (alive[i])
			APPEND(kept.items, kept.count, row_ref(totals->rows.items[i]));
	row_list_free(&totals->rows);
	totals->rows = kept;
}

static const struct aggregate_totals *find_earlier(const struct totals *state, enum row_by by,
						   const struct selection *selection)
{
	return state->previous ? aggregate_find_totals(state->previous, by, selection) : NULL;
}

static void add_view(const struct totals *state, struct frame *frame, bool replaying,
		     enum row_by by, const struct selection *selection)
{
	if (!aggregate_applies(frame, by) || aggregate_find_totals(frame, by, selection))
		return;

	const struct aggregate_totals *earlier = find_earlier(state, by, selection);
	/* Totals that begin midway start from those of their members, rather than from 0. */
	bool from_members = !earlier && (state->previous || state->after_seek);
	struct aggregate_totals totals = { by, *selection,
					   sum_members(frame, by, selection, from_members) };

	if (!from_members)
		merge(&totals.rows, earlier ? &earlier->rows : &(struct row_list){ 0 }, by, true);
	/* A command can come back, but a PID that does is another process's. */
	if (totals.rows.count > AGGREGATES_MAX || (by == BY_PROCESS && !replaying))
		drop_dead(&totals, frame);
	APPEND(frame->aggregate_totals, frame->aggregate_total_count, totals);
}

/* A recording lacks the totals of aggregates whose tasks all slept, so those go on from here. */
static void complete_recorded(const struct totals *state, const struct frame *frame,
			      struct aggregate_totals *totals)
{
	const struct aggregate_totals *earlier =
		find_earlier(state, totals->by, &totals->selection);
	struct row_list others = sum_members(frame, totals->by, &totals->selection, !earlier);

	if (earlier)
		merge(&others, &earlier->rows, totals->by, true);
	merge(&totals->rows, &others, totals->by, false);
	row_list_free(&others);
	if (totals->rows.count > AGGREGATES_MAX)
		drop_dead(totals, frame);
}

void totals_finish_frame(struct totals *state, struct frame *frame,
			 const struct aggregate_views *views)
{
	struct frame *previous = state->previous;
	bool replaying = views->replaying;
	struct selection shown = settings_selection(views->shown);

	for (size_t i = 0; i < frame->aggregate_total_count; i++)
		complete_recorded(state, frame, &frame->aggregate_totals[i]);
	for (enum row_by by = 0; views->recorded && by < BY_COUNT; by++)
		add_view(state, frame, replaying, by, views->recorded);
	add_view(state, frame, replaying, views->shown->by, &shown);
	shown.text[0] = '\0';
	if (views->interactive)
		add_view(state, frame, replaying, views->shown->by, &shown);
	for (size_t i = 0; previous && i < previous->aggregate_total_count; i++) {
		const struct aggregate_totals *earlier = &previous->aggregate_totals[i];

		if (!*earlier->selection.text && frame->aggregate_total_count < VIEWS_MAX)
			add_view(state, frame, replaying, earlier->by, &earlier->selection);
	}
	frame_unref(previous);
	state->previous = frame_ref(frame);
}
