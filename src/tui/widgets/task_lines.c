#include "tui/widgets/task_lines.h"

#include <math.h>
#include <stdio.h>

#include "pmtop/base/text.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/paint.h"

#define HEADING (ATTR_UNDERLINE | ATTR_BOLD)
#define CMDLINE_AT (TASK_NAME_MAX + 1) /* columns after the start of the name */

const struct column *task_lines_history_column(const struct table *table)
{
	return column_is_figure(table->sort, table->frame->layout)
		       ? table->sort
		       : columns_find(&table->columns, "cpu");
}

static void draw_heading(const struct table *table, const struct column *column, int width)
{
	bool rising = column->ascending != table->settings.reverse;
	int end = paint_column() + width + 1;
	char label[sizeof(column->label) + 4];

	snprintf(label, sizeof(label), "%s%s", column->label,
		 column != table->sort ? ""
		 : rising	       ? paint_glyph("▲", "^")
				       : paint_glyph("▼", "v"));
	paint_spaces(HEADING, column->style == STYLE_TEXT ? 0 : width - text_width(label));
	paint_text(HEADING | (column == table->sort ? ATTR_ACCENT : ATTR_PLAIN), label);
	paint_pad_to(HEADING, end);
}

void task_lines_draw_headings(const struct tui *tui, const struct column_fit *fit)
{
	const struct table *table = tui->table;
	size_t last = table->columns.count - 1;
	char label[sizeof(table->sort->label) + 16];

	for (size_t i = 0; i < last; i++)
		if (fit->widths[i])
			draw_heading(table, &table->columns.items[i], fit->widths[i]);
	if (fit->bar_width) {
		int end = paint_column() + fit->bar_width + 2;

		paint_spaces(HEADING, 1);
		breakdown_draw_heading(fit->breakdown, HEADING);
		paint_pad_to(HEADING, end);
	}
	if (fit->history_width) {
		snprintf(label, sizeof(label), "PAST %s", task_lines_history_column(table)->label);
		paint_spaces(HEADING, 1);
		paint_field(HEADING, text_width(label) > fit->history_width ? "PAST" : label,
			    -fit->history_width - 1);
	}
	draw_heading(table, &table->columns.items[last], fit->widths[last]);
}

static void draw_cell(const struct tui *tui, const struct column *column, const struct row *row,
		      int width, unsigned base)
{
	struct cell cell = table_cell(tui->table, column, row);
	unsigned attributes = base | (base & ATTR_REVERSE ? 0 : paint_attributes_of(&cell));
	char buffer[NUMBER_TEXT];
	const char *change =
		tui->baseline ? baseline_change(tui->baseline, column, row, &cell, buffer) : NULL;

	paint_field(attributes, change ? change : cell_format(&cell, column->style, buffer),
		    column->style == STYLE_TEXT ? -width : width);
	paint_spaces(base, 1);
}

/* A row that has done nothing for all that time stays blank. */
static void draw_history(const struct table *table, const struct trend *trend, int width,
			 unsigned base)
{
	bool any = false;

	for (int i = 0; i < width; i++)
		any |= fabs(trend->values[i]) > 0;
	if (any)
		sparkline_draw(base & ATTR_REVERSE ? ATTR_REVERSE : ATTR_ACCENT, trend->values,
			       (size_t)width, table->columns.items[trend->key.column].style);
}

const char *task_lines_full_name(const struct task *task)
{
	return task->cgroup && !task->pid ? task->cgroup : task_title(task, true);
}

static const char *skip_columns(const char *text, int columns)
{
	for (int width; columns > 0 && *text; columns -= width)
		text_next(&text, &width);
	return text;
}

/* A kernel thread's command line only repeats its name. */
static void draw_name(const struct tui *tui, const struct column_fit *fit, const struct line *line,
		      unsigned base)
{
	const struct table *table = tui->table;
	const struct task *task = line->row->task;
	struct cell cell =
		table_cell(table, &table->columns.items[table->columns.count - 1], line->row);
	int start = paint_column();
	char buffer[256];

	if (tui->command_scroll) {
		paint_text(base, skip_columns(task_lines_full_name(task),
					      (tui->command_scroll - 1) * COMMAND_SCROLL_STEP));
		return;
	}
	order_branches(line, buffer, sizeof(buffer));
	paint_text(base, buffer);
	paint_text(base, cell_format(&cell, STYLE_TEXT, buffer));
	paint_text(base, line->row->exited ? " (exited)" : "");
	if (fit->cmdline && !table->settings.selection.cmdline && task->cmdline &&
	    *task->cmdline != '[') {
		paint_pad_to(base, MAX(start + CMDLINE_AT, paint_column() + 1));
		paint_text(base & ATTR_REVERSE ? ATTR_REVERSE : ATTR_DIM, task->cmdline);
	}
}

void task_lines_draw_row(const struct tui *tui, const struct column_fit *fit,
			 const struct line *line, const struct trend *trend, bool selected)
{
	const struct table *table = tui->table;
	unsigned base = (selected ? ATTR_REVERSE : 0) |
			(line->row->kind == ROW_TREE ? ATTR_BOLD : 0) |
			(line->row->exited && !selected ? ATTR_DIM : 0);
	int end;

	for (size_t i = 0; i + 1 < table->columns.count; i++)
		if (fit->widths[i])
			draw_cell(tui, &table->columns.items[i], line->row, fit->widths[i], base);
	if (fit->bar_width) {
		end = paint_column() + fit->bar_width + 2;
		paint_spaces(base, 1);
		breakdown_draw(fit->breakdown, table, line->row, fit->bar_width,
			       base & ATTR_REVERSE);
		paint_pad_to(base, end);
	}
	if (fit->history_width) {
		end = paint_column() + fit->history_width + 2;
		paint_spaces(base, 1);
		draw_history(table, trend, fit->history_width, base);
		paint_pad_to(base, end);
	}
	draw_name(tui, fit, line, base);
	if (selected)
		paint_pad_to(base, paint_width());
}
