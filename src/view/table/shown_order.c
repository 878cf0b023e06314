#include "pmtop/view/table/shown_order.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define ROWS_MAX 512
#define NEAR_SHARE 0.05
#define NEAR_POINTS 0.3

struct shown_order {
	atomic_uint references;
	char *column;
	bool reverse;
	size_t count;
	struct shown_row {
		pid_t pid; /* saves following the pointers */
		struct row *row;
	} rows[];
};

static bool is_by(const struct shown_order *self, const struct cell_source *by)
{
	return self && text_equal(self->column, by->column->name) &&
	       self->reverse == by->settings->reverse;
}

/* Names, ids and sizes don't jitter. */
static bool jitters(const struct column *column)
{
	return !column->field || column->style == STYLE_PERCENT;
}

struct shown_order *shown_order_new(const struct line *lines, size_t count,
				    const struct cell_source *by, struct shown_order *before)
{
	count = jitters(by->column) ? MIN(count, ROWS_MAX) : 0;

	struct shown_order *self = xcalloc(1, sizeof(*self) + count * sizeof(*self->rows));
	bool same = is_by(before, by);

	self->references = 1;
	self->column = xstrdup(by->column->name);
	self->reverse = by->settings->reverse;
	for (const struct line *line = lines; line < lines + count; line++) {
		if (!row_is_active(line->row))
			continue;
		same = same && self->count < before->count &&
		       row_same(before->rows[self->count].row, line->row);
		self->rows[self->count++] =
			(struct shown_row){ line->row->task->pid, row_ref(line->row) };
	}
	if (!same || self->count != before->count)
		return self;
	shown_order_unref(self);
	return shown_order_ref(before);
}

struct shown_order *shown_order_ref(struct shown_order *self)
{
	if (self)
		self->references++;
	return self;
}

void shown_order_unref(struct shown_order *self)
{
	if (!self || --self->references)
		return;
	for (size_t i = 0; i < self->count; i++)
		row_unref(self->rows[i].row);
	free(self->column);
	free(self);
}

static bool is_near(const struct line *a, const struct line *b, const struct column *column)
{
	double gap = fabs(a->value - b->value);

	return a->rank == b->rank && (gap <= NEAR_SHARE * fmax(fabs(a->value), fabs(b->value)) ||
				      (column->style == STYLE_PERCENT && gap <= NEAR_POINTS));
}

/* The lines that were shown, in the order in which they were. Returns how many. */
static size_t find_shown(const struct shown_order *self, const struct line *lines, size_t count,
			 size_t *found)
{
	bool may_be_shown[4 * ROWS_MAX] = { false }; /* by the low bits of the PID */
	size_t kept = 0;

	for (size_t place = 0; place < self->count; place++) {
		found[place] = NO_INDEX;
		may_be_shown[(size_t)self->rows[place].pid % ARRAY_SIZE(may_be_shown)] = true;
	}
	for (size_t i = 0; i < count; i++) {
		const struct row *row = lines[i].row;
		pid_t pid = row_is_active(row) ? row->task->pid : -1;

		if (pid < 0 || !may_be_shown[(size_t)pid % ARRAY_SIZE(may_be_shown)])
			continue;
		for (size_t place = 0; place < self->count; place++) {
			if (self->rows[place].pid == pid && row_same(self->rows[place].row, row)) {
				found[place] = i;
				break;
			}
		}
	}
	for (size_t place = 0; place < self->count; place++)
		if (found[place] != NO_INDEX)
			found[kept++] = found[place];
	return kept;
}

/* Each place goes to the first shown line that is near the best line left, or else to the best. */
void shown_order_keep(const struct shown_order *self, struct line *lines, size_t count,
		      const struct cell_source *by)
{
	size_t shown[ROWS_MAX], end = 0;
	size_t left = is_by(self, by) ? find_shown(self, lines, count, shown) : 0;

	for (size_t i = 0; i < left; i++)
		end = MAX(end, shown[i] + 1);

	AUTO_FREE struct line *sorted = xmemdup(lines, end * sizeof(*lines));

	for (size_t placed = 0, best = 0; placed < end; placed++) {
		size_t i = 0;

		while (!sorted[best].row)
			best++;
		while (i < left && shown[i] != best &&
		       !is_near(&sorted[shown[i]], &sorted[best], by->column))
			i++;

		size_t chosen = i < left ? shown[i] : best;

		lines[placed] = sorted[chosen];
		sorted[chosen].row = NULL;
		if (i < left)
			memmove(shown + i, shown + i + 1, (--left - i) * sizeof(*shown));
	}
}
