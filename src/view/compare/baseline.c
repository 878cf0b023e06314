#include "pmtop/view/compare/baseline.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/view/table/table_total.h"

#define BASELINE_NS (5 * NS_PER_S)

struct baseline {
	struct frame **frames; /* newest first. Kept, as the rows may be grouped or filtered anew */
	size_t count;
	struct table *total;
};

struct baseline *baseline_new(const struct history *history, const struct frame *last)
{
	struct baseline *self = xcalloc(1, sizeof(*self));
	struct history_reader *reader = history_reader_new(history);
	size_t age = history_age_of(history, last);
	uint64_t span_ns = 0;

	for (const struct frame *head;
	     span_ns < BASELINE_NS && (head = history_head(history, age)) &&
	     head->layout == last->layout;
	     span_ns += head->span_ns)
		APPEND(self->frames, self->count, history_read(reader, age++, NULL, 0));
	history_reader_free(reader);
	if (self->count)
		return self;
	free(self);
	return NULL;
}

void baseline_free(struct baseline *self)
{
	if (!self)
		return;
	table_free(self->total);
	while (self->count)
		frame_unref(self->frames[--self->count]);
	free(self->frames);
	free(self);
}

bool baseline_follow(struct baseline *self, const struct table *table)
{
	struct settings settings = table->settings;
	struct table_total total = { 0 };

	if (table->frame->layout != self->frames[0]->layout)
		return false;
	if (self->total && settings_choose_same_rows(&self->total->settings, &settings))
		return true;
	settings.idle = true;
	for (size_t i = self->count; i--;)
		table_total_add(&total, self->frames[i], &settings);
	table_free(self->total);
	self->total = table_total_finish(&total, &settings);
	return true;
}

const struct frame *baseline_frame(const struct baseline *self)
{
	return self->total->frame;
}

static bool is_measurement(const struct column *column, const struct cell *cell)
{
	if (cell->text || isnan(cell->value))
		return false;
	return !column->field || column->style == STYLE_PERCENT || column->style == STYLE_BYTES;
}

const char *baseline_change(const struct baseline *self, const struct column *column,
			    const struct row *row, const struct cell *cell, char out[NUMBER_TEXT])
{
	const struct table *total = self->total;
	const struct column *same = columns_find(&total->columns, column->name);

	if (!same || !is_measurement(column, cell))
		return NULL;

	size_t line = table_find(total, row);

	if (line == NO_INDEX)
		return "new";

	struct cell before = table_cell(total, same, total->lines[line].row);

	if (isnan(before.value))
		return cell_sign(before.status);
	if (before.value == 0)
		return cell->value == 0 ? "0%" : "was 0";
	if (column->kind == COLUMN_EVENT)
		before.value /= to_seconds(total->frame->span_ns);

	double percent = 100 * (cell->value - before.value) / fabs(before.value);
	const char *mark = *cell_mark(cell) || *cell_mark(&before) ? "~" : "";

	if (fabs(percent) < 0.5)
		snprintf(out, NUMBER_TEXT, "%s0%%", mark);
	else if (percent < 899.5)
		snprintf(out, NUMBER_TEXT, "%s%+.0f%%", mark, percent);
	else
		snprintf(out, NUMBER_TEXT, percent < 99800 ? "%sx%.0f" : ">x999", mark,
			 percent / 100 + 1);
	return out;
}
