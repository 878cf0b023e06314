/* The table of tasks, which is the screen at the bottom of the stack. */
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/table/caption.h"
#include "tui/screens/screens.h"
#include "tui/widgets/header.h"
#include "tui/widgets/paint.h"
#include "tui/widgets/task_lines.h"

#define FOOTER_LINES 2

struct tasks_screen {
	struct screen screen;
	struct trends trends;
	char hints[HINTS_MAX];
};

static void draw_footer(const struct tui *tui, const int *widths)
{
	const struct table *table = tui->table;
	const struct selection *selection = &tui->settings->selection;
	const struct row *row = tui_selected_row(tui);
	char caption[CAPTION_MAX] = "", time[NUMBER_TEXT];
	size_t dropped = 0;

	for (size_t i = 0; i < table->columns.count; i++)
		dropped += !widths[i] && !table->columns.items[i].hidden &&
			   table->columns.items[i].kind != COLUMN_FIELD;
	paint_line(paint_height() - FOOTER_LINES);
	if (tui->baseline)
		paint_format(
			ATTR_ACCENT, "[change from the %.1f s to %s] ",
			to_seconds(baseline_frame(tui->baseline)->span_ns),
			number_local_time(time, baseline_frame(tui->baseline)->time_ns, false));
	if (selection->text[0])
		paint_format(ATTR_ACCENT, "[/%s] ", selection->text);
	if (selection->by_user)
		paint_format(ATTR_ACCENT, "[uid %u] ", selection->uid);
	if (dropped && !tui->command_scroll)
		paint_format(ATTR_ACCENT, "[%zu more in details] ", dropped);
	if (row)
		caption_row(table->frame, row, caption);
	paint_text(ATTR_PLAIN, row ? caption : "No task to show.");
}

/* The key that leads on from what the set shows comes first. */
static const char *row_hints(const struct tui *tui)
{
	const struct row *row = tui_selected_row(tui);
	bool waits = tui->table->frame->layout->accounts & ACCOUNTS_WAITING;

	if (!row)
		return "";
	if (row_is_pseudo(row) || row->kind == ROW_CPU)
		return "Enter details  ";
	if (tui->replay && row->syscalls)
		return waits ? "Enter details  y syscalls  w waits  "
			     : "Enter details  y syscalls  ";
	if (tui->replay)
		return waits ? "Enter details  w waits  " : "Enter details  ";
	if (row->syscalls || row->files)
		return "Enter details  y syscalls  p profile  ";
	if (waits)
		return "Enter details  w waits  p profile  ";
	if (row->kind == ROW_TASK && columns_find(&tui->table->columns, "retiring_percent"))
		return "Enter details  T top-down  p profile  ";
	return "Enter details  p profile  ";
}

static void choose_hints(const struct tui *tui, char hints[HINTS_MAX])
{
	bool replay = tui->replay;

	snprintf(hints, HINTS_MAX, "? help  %s%s%s%s%s%s%s",
		 tui->command_scroll ? ",. scroll  " : "",
		 *tui->settings->selection.text ? "Esc clear  " : "",
		 replay	       ? tui->paused ? "Space play  [] step  " : "Space pause  [] step  "
		 : tui->paused ? "Space go on  [] step  "
			       : "←→ set  ",
		 !replay	    ? tui->backend->output ? "o output  " : ""
		 : tui->range.start ? "r end range  n spike  g group  "
				    : "n spike  r range  g group  ",
		 replay ? "" : "g group  ", row_hints(tui), replay ? "G graph  j jump  " : "");

	bool names_y = replay || strstr(hints, "y syscalls");

	text_append(hints, HINTS_MAX,
		    "<> sort  / filter  %s%sx explain  H threads  t tree  b baseline  %sq quit",
		    replay ? "" : "e events  ", names_y ? "" : "y syscalls  ",
		    replay ? "" : "k signal  ");
}

static void update_trends(const struct tui *tui, struct trends *trends, int length)
{
	const struct table *table = tui->table;
	size_t count = MIN(table->count - tui->lines.first, tui->lines.height);
	AUTO_FREE struct trend_key *keys = xcalloc(count, sizeof(*keys));
	size_t column = (size_t)(task_lines_history_column(table) - table->columns.items);

	for (size_t i = 0; i < count; i++)
		keys[i] = (struct trend_key){ table->lines[tui->lines.first + i].row, column };
	trends_update(trends, table, tui->history, keys, count, (size_t)length);
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct tasks_screen *self = (struct tasks_screen *)screen;
	const struct table *table = tui->table;
	struct list *list = &tui->lines;
	struct viewport *viewport = &tui->viewport;
	struct shown_order *before = viewport->order;
	struct column_fit fit = column_fit_make(table, paint_width(), tui->command_scroll);
	int line = header_draw(tui, false);
	int footer = paint_height() < 6 ? paint_height() > 3 : FOOTER_LINES;

	list_show(list, table->count, line + 1, paint_height() - line - 1 - footer);
	viewport->first = list->first;
	viewport->height = list->height;
	viewport->order = table_order(table, viewport->first + viewport->height, before);
	shown_order_unref(before);
	if (fit.history_width)
		update_trends(tui, &self->trends, fit.history_width);
	paint_line(line);
	task_lines_draw_headings(tui, &fit);
	list_for_each(i, list)
		task_lines_draw_row(tui, &fit, &table->lines[i],
				    fit.history_width ? &self->trends.items[i - list->first] : NULL,
				    i == list->selected);
	if (footer == FOOTER_LINES)
		draw_footer(tui, fit.widths);
	choose_hints(tui, self->hints);
	free(fit.widths);
}

static void click_heading(struct tui *tui, int x)
{
	struct column_fit fit = column_fit_make(tui->table, paint_width(), tui->command_scroll);
	const struct column *column = column_fit_at(&fit, tui->table, x);

	free(fit.widths);
	if (column)
		tui_sort(tui, column->name, column == tui->table->sort && !tui->settings->reverse);
}

/* It stops once the longest command line on the screen has been seen to its end. */
static void scroll_commands(struct tui *tui, bool right)
{
	const struct table *table = tui->table;
	struct column_fit fit = column_fit_make(table, paint_width(), true);
	int seen = (tui->command_scroll - 1) * COMMAND_SCROLL_STEP +
		   fit.widths[table->columns.count - 1];
	bool more = !tui->command_scroll;

	free(fit.widths);
	for (size_t i = tui->lines.first;
	     i < MIN(table->count, tui->lines.first + tui->lines.height); i++)
		more |= text_width(task_lines_full_name(table->lines[i].row->task)) > seen;
	tui->command_scroll = MAX(tui->command_scroll + (right ? more : -1), 0);
}

static bool key(struct tui *tui, UNUSED struct screen *screen, const struct input *input)
{
	if (header_mouse(tui, input))
		return true;
	if (input->key == K_CLICK && input->line == tui->lines.top - 1)
		click_heading(tui, input->column);
	else if (input->key == '.' || input->key == K_SHIFT_RIGHT)
		scroll_commands(tui, true);
	else if (input->key == ',' || input->key == K_SHIFT_LEFT)
		scroll_commands(tui, false);
	else if (list_select(&tui->lines, tui->table->count, input))
		tui_select(tui, tui->lines.selected);
	else
		return false;
	tui_send_orders(tui);
	return true;
}

static void close_tasks(UNUSED struct tui *tui, struct screen *screen)
{
	trends_free(&((struct tasks_screen *)screen)->trends);
}

static const struct screen_type tasks_screen = {
	.size = sizeof(struct tasks_screen),
	.draw = draw,
	.key = key,
	.close = close_tasks,
};

void tasks_open(struct tui *tui)
{
	struct tasks_screen *self = (struct tasks_screen *)screen_push(tui, &tasks_screen);

	self->screen.hints = self->hints;
	tui->lines.whole_pages = true;
}
