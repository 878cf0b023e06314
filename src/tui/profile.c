/* The hottest functions of one row, live. */
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/tui/keys.h"
#include "pmtop/tui/paint.h"
#include "pmtop/view/function_list.h"

#define NAME_WIDTH_MIN 24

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

static void draw_list(struct tui *tui, struct profile *profile)
{
	size_t sort = tui->choice < profile->layout->set->event_count ? tui->choice : profile->lead;
	char text[CAPTION_MAX];
	struct columns columns;
	int line = 1;

	function_list_status(profile, text);
	paint_text(ATTR_PLAIN, text);
	for (size_t i = 0; line < paint_height() / 2 && function_list_note(profile, i, text); i++)
		line += paint_wrapped(ATTR_WARN, text, line, 2);
	profile_sort(profile, sort);
	function_list_columns(profile, &columns, false);
	paint_line(++line);
	draw_function(profile, &columns, sort, NULL);
	tui->scroll_limit =
		subtract_capped(profile->count, (size_t)MAX(paint_height() - line - 2, 0)) + 1;
	for (size_t i = tui->scroll; i < profile->count && ++line < paint_height() - 1; i++) {
		paint_line(line);
		draw_function(profile, &columns, sort, &profile->functions[i]);
	}
	if (!profile->count)
		paint_wrapped(ATTR_DIM, "No samples yet: the task has not run.", line + 1, 1);
	columns_free(&columns);
}

static void draw(struct tui *tui)
{
	const struct task *task = tui->viewport.followed->task;
	struct error error = { 0 };
	struct profile *profile = tui->host->profile_latest(tui->host->context, &error);

	paint_line(0);
	paint_format(ATTR_BOLD, "Profile of %s", task->command);
	paint_format(ATTR_BOLD, task->pid ? " (%d): " : ": ", task->tid ? task->tid : task->pid);
	if (profile)
		draw_list(tui, profile);
	else if (error.kind)
		paint_wrapped(ATTR_FAULT, error.text, 2, 6);
	else
		paint_text(ATTR_DIM, "attaching");
}

static void step_sort(struct tui *tui, bool forward)
{
	struct error ignored;
	const struct profile *profile = tui->host->profile_latest(tui->host->context, &ignored);
	size_t count = profile ? profile->layout->set->event_count : 0;

	if (profile && tui->choice >= count)
		tui->choice = profile->lead;
	for (size_t tried = 0; tried < count; tried++) {
		tui->choice = (tui->choice + (forward ? 1 : count - 1)) % count;
		if (profile->layout->events[tui->choice].status == STATUS_OK)
			return;
	}
}

static bool key(struct tui *tui, const struct input *input)
{
	int pressed = input->key;

	if (pressed == '+' || pressed == '=' || pressed == '-')
		tui->host->profile_rate(tui->host->context, pressed != '-');
	else if (pressed == '<' || pressed == '>')
		step_sort(tui, pressed == '>');
	else if (pressed == 'p')
		tui_open_screen(tui, &screen_tasks);
	else
		tui_scroll_key(tui, input);
	return pressed >= 0x80 ? pressed != K_F1 && pressed != K_F10
			       : !strchr("qk?h\033\f", pressed);
}

static void leave(struct tui *tui)
{
	tui->host->profile_stop(tui->host->context);
}

static const struct screen screen_profile = {
	draw, key, leave, "Esc back  + more samples  - fewer  <> sort  Up/Down scroll  q quit"
};

void open_profile(struct tui *tui, UNUSED int unused)
{
	struct profile_target target = { 0 };

	if (tui->screen != &screen_details)
		tui_select(tui, tui->selected);

	const struct row *row = tui->viewport.followed;

	if (row && row->task->pid)
		APPEND(target.tasks, target.count,
		       (struct profile_task){ row->task->pid, row->task->tid,
					      row->task->start_ns });
	for (size_t i = 0; row && row->kind == ROW_SUM && i < tui->latest->row_count; i++) {
		const struct row *member = tui->latest->rows[i];

		if (member->task->pid && !member->exited &&
		    table_is_member(tui->table, row, member))
			APPEND(target.tasks, target.count,
			       (struct profile_task){ member->task->pid, member->task->tid,
						      member->task->start_ns });
	}
	if (!row || !target.count) {
		tui_say(tui, "Select a process first.");
		return;
	}
	target.descendants = row->kind == ROW_TREE;
	tui_open_screen(tui, &screen_profile);
	tui->choice = SIZE_MAX;
	tui->host->profile_start(tui->host->context, &target);
}
