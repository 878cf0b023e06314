#include "sources/recording/sleepers.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* Damage to the line that lists them all costs no more lines than this their sleepers. */
#define LATER_LINES_MAX 59

/* The indices are parsed with the rest of a line's head, which is limited. */
#define DROPPED_MAX 8192

void sleepers_clear(struct sleepers *self)
{
	layout_unref(self->layout);
	row_list_free(&self->rows);
	*self = (struct sleepers){ 0 };
}

void sleepers_change_free(struct sleepers_change *change)
{
	free(change->dropped);
	row_list_free(&change->added);
	*change = (struct sleepers_change){ 0 };
}

static bool is_sleeper(const struct row *row)
{
	return row->kind == ROW_TASK && !row_is_active(row) && !row->exited;
}

static bool same_wait(const struct wait *a, const struct wait *b)
{
	return a->reason == b->reason && a->activity == b->activity && a->tid == b->tid &&
	       a->threads == b->threads && text_equal(a->function, b->function) &&
	       text_equal(a->name, b->name);
}

/* A row that sleeps throughout is made anew whenever its threads' states are read again. */
static bool still_holds(const struct frame *frame, const struct row *old, const struct row *row)
{
	if (old == row)
		return true;
	if (!row->sleepers || old->sleepers != row->sleepers || old->task != row->task ||
	    old->state != row->state || memcmp(&old->stat, &row->stat, sizeof(row->stat)) != 0 ||
	    !old->waits || !row->waits || old->waits->count != row->waits->count)
		return false;
	for (enum row_detail i = 0; i < DETAIL_COUNT; i++)
		if (i != DETAIL_WAITS && old->details[i] != row->details[i])
			return false;
	for (size_t i = 0; i < row->waits->count; i++)
		if (!same_wait(&old->waits->items[i], &row->waits->items[i]))
			return false;
	for (size_t slot = 0; slot < row->slot_count; slot++) {
		struct reading a = frame_reading(frame, old, slot),
			       b = frame_reading(frame, row, slot);

		if (a.status != b.status || a.caveat != b.caveat || a.count != b.count ||
		    a.total != b.total)
			return false;
	}
	return true;
}

static struct sleepers_change difference(const struct sleepers *base, const struct frame *frame,
					 const struct selection *selection)
{
	struct sleepers_change change = { .from_ns = base->time_ns };
	struct row *const *old = base->rows.items;
	size_t at = 0;

	for (size_t i = 0; i < frame->row_count; i++) {
		struct row *row = frame->rows[i];

		if (!is_sleeper(row) || !selection_matches(selection, row->task))
			continue;
		while (at < base->rows.count && old[at] != row &&
		       frame_compare_rows(old[at], row) < 0)
			APPEND(change.dropped, change.dropped_count, at++);
		if (at < base->rows.count && still_holds(frame, old[at], row))
			at++;
		else
			APPEND(change.added.items, change.added.count, row_ref(row));
	}
	while (at < base->rows.count)
		APPEND(change.dropped, change.dropped_count, at++);
	return change;
}

/* Differences grow, so they end once they have cost as much as listing all again. */
struct sleepers_change sleepers_compare(const struct sleepers *self, const struct frame *frame,
					const struct selection *selection)
{
	if (self->layout == frame->layout && self->time_ns < frame->time_ns &&
	    self->later_lines < LATER_LINES_MAX) {
		struct sleepers_change change = difference(self, frame, selection);

		if (self->later_rows + change.added.count < self->rows.count &&
		    change.dropped_count <= DROPPED_MAX)
			return change;
		sleepers_change_free(&change);
	}
	return difference(&(struct sleepers){ 0 }, frame, selection);
}

void sleepers_note(struct sleepers *self, const struct frame *frame,
		   const struct sleepers_change *change)
{
	if (change->from_ns) {
		self->later_lines++;
		self->later_rows += change->added.count;
		return;
	}
	sleepers_clear(self);
	self->time_ns = frame->time_ns;
	self->layout = layout_ref(frame->layout);
	for (size_t i = 0; i < change->added.count; i++)
		APPEND(self->rows.items, self->rows.count, row_ref(change->added.items[i]));
}

/* Rows that are of no task stay at the frame's end. */
static void merge(struct frame *frame, struct row *const *added, size_t count)
{
	AUTO_FREE struct row **own = frame->rows;
	size_t own_count = frame->row_count, at = 0;

	frame->rows = NULL;
	frame->row_count = 0;
	for (size_t i = 0; i < count; i++) {
		while (at < own_count && own[at]->kind == ROW_TASK &&
		       frame_compare_rows(own[at], added[i]) <= 0)
			frame_add(frame, own[at++]);
		frame_add(frame, row_ref(added[i]));
	}
	while (at < own_count)
		frame_add(frame, own[at++]);
}

bool sleepers_restore(const struct sleepers *self, const struct sleepers_change *change,
		      struct frame *frame)
{
	bool fits = change->from_ns && change->from_ns == self->time_ns &&
		    self->layout == frame->layout;
	AUTO_FREE struct row **kept = NULL;
	size_t kept_count = 0, dropped = 0;

	for (size_t i = 0; fits && i < self->rows.count; i++) {
		if (dropped < change->dropped_count && change->dropped[dropped] == i)
			dropped++;
		else
			APPEND(kept, kept_count, self->rows.items[i]);
	}
	merge(frame, change->added.items, change->added.count);
	merge(frame, kept, kept_count);
	return fits || !change->from_ns;
}
