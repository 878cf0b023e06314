#include "pmtop/tui/profile.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/tui/paint.h"
#include "pmtop/view/function_list.h"

#define NAME_WIDTH_MIN 24

struct profile_screen {
	struct screen screen;
	size_t sort; /* an event; SIZE_MAX for the lead */
};

static void draw_function(const struct profile *profile, const struct columns *columns, size_t sort,
			  const struct profile_function *function)
{
	char number[NUMBER_TEXT];

	for (const struct column *column = columns->items; column < columns->items + columns->count;
	     column++) {
		int width = column->width + 1;

		if (column != columns->items &&
		    paint_column() + width + NAME_WIDTH_MIN > paint_width())
			break;
		if (function) {
			struct cell cell = function_list_cell(profile, column, function);

			paint_field(paint_attributes_of(&cell),
				    cell_format(&cell, column->style, number), width);
		} else {
			paint_field(ATTR_UNDERLINE | ATTR_BOLD |
					    (column->kind == COLUMN_EVENT && column->index == sort
						     ? ATTR_ACCENT
						     : ATTR_PLAIN),
				    column->label, width);
		}
	}
	if (function) {
		paint_format(ATTR_PLAIN, "  %s  ", function->symbol);
		paint_text(ATTR_DIM, strrchr(function->object, '/')
					     ? strrchr(function->object, '/') + 1
					     : function->object);
	} else {
		paint_field(ATTR_UNDERLINE | ATTR_BOLD, "  FUNCTION",
			    paint_column() - paint_width());
	}
}

static void draw_list(struct profile_screen *self, const struct profile *profile)
{
	struct screen *screen = &self->screen;
	size_t sort = self->sort < profile->layout->set->event_count ? self->sort : profile->lead;
	const struct profile_function **sorted = function_list_sort(
		profile,
		&(struct function_order){ .column = profile->layout->set->events[sort].name });
	char text[CAPTION_MAX];
	struct columns columns;
	int line = 1;

	function_list_status(profile, text);
	paint_text(ATTR_PLAIN, text);
	for (size_t i = 0; line < paint_height() / 2 && function_list_note(profile, i, text); i++)
		line += paint_wrapped(ATTR_WARN, text, line, 2);
	function_list_columns(profile, &columns, false);
	paint_line(++line);
	draw_function(profile, &columns, sort, NULL);
	screen->scroll_limit =
		subtract_capped(profile->count, (size_t)MAX(paint_height() - line - 2, 0)) + 1;
	for (size_t i = screen->scroll; i < profile->count && ++line < paint_height() - 1; i++) {
		paint_line(line);
		draw_function(profile, &columns, sort, sorted[i]);
	}
	if (!profile->count)
		paint_wrapped(ATTR_DIM, "No samples yet: the task has not run.", line + 1, 1);
	columns_free(&columns);
	free(sorted);
}

static void draw(struct tui *tui, struct screen *screen)
{
	const struct task *task = screen->subject->task;
	struct error error = { 0 };
	const struct profile *profile = tui->host->profile_latest(tui->host->context, &error);

	paint_line(0);
	paint_format(ATTR_BOLD, "Profile of %s", task->command);
	paint_format(ATTR_BOLD, task->pid ? " (%d): " : ": ", task->tid ? task->tid : task->pid);
	if (profile)
		draw_list((struct profile_screen *)screen, profile);
	else if (error.kind)
		paint_wrapped(ATTR_FAULT, error.text, 2, 6);
	else
		paint_text(ATTR_DIM, "attaching");
}

static void step_sort(struct tui *tui, struct profile_screen *self, bool forward)
{
	struct error ignored;
	const struct profile *profile = tui->host->profile_latest(tui->host->context, &ignored);
	size_t count = profile ? profile->layout->set->event_count : 0;

	if (profile && self->sort >= count)
		self->sort = profile->lead;
	for (size_t tried = 0; tried < count; tried++) {
		self->sort = (self->sort + (forward ? 1 : count - 1)) % count;
		if (profile->layout->events[self->sort].status == STATUS_OK)
			return;
	}
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	int pressed = input->key;

	if (pressed == '+' || pressed == '=' || pressed == '-')
		tui->host->profile_rate(tui->host->context, pressed != '-');
	else if (pressed == '<' || pressed == '>')
		step_sort(tui, (struct profile_screen *)screen, pressed == '>');
	else if (pressed == 'p')
		screen_pop(tui);
	else
		screen_scroll_key(tui, screen, input);
	/* Only quit, signal, help, Esc and redraw go on to the table of keys. */
	return pressed >= 0x80 ? pressed != K_F1 && pressed != K_F10
			       : !strchr("qk?h\033\f", pressed);
}

static void stop(struct tui *tui, UNUSED struct screen *screen)
{
	tui->host->profile_stop(tui->host->context);
}

static const struct screen_type profile_screen = {
	.size = sizeof(struct profile_screen),
	.draw = draw,
	.key = key,
	.close = stop,
	.hints = "Esc back  + more samples  - fewer  <> sort  Up/Down scroll  q quit",
};

void profile_open(struct tui *tui, UNUSED int unused)
{
	struct profile_target target = { 0 };
	struct row *row = screen_subject(tui);

	if (row && row->task->pid)
		APPEND(target.tasks, target.count,
		       (struct profile_task){ row->task->pid, row->task->tid,
					      row->task->start_ns });
	for (size_t i = 0; row && row->kind == ROW_SUM && i < tui->latest->row_count; i++) {
		const struct row *member = tui->latest->rows[i];

		if (member->task->pid && !member->exited &&
		    aggregate_contains(row, member, &tui->table->settings))
			APPEND(target.tasks, target.count,
			       (struct profile_task){ member->task->pid, member->task->tid,
						      member->task->start_ns });
	}
	if (!row || !target.count) {
		tui_say(tui, "Select a process first.");
		return;
	}
	target.descendants = row->kind == ROW_TREE;
	((struct profile_screen *)screen_open(tui, &profile_screen, row))->sort = SIZE_MAX;
	tui->host->profile_start(tui->host->context, &target);
}
