#include "pmtop/tui/tasks.h"

#include <stdio.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/tui/header.h"
#include "pmtop/tui/paint.h"
#include "pmtop/view/caption.h"
#include "pmtop/view/order.h"

#define FOOTER_LINES 2

struct tasks_screen {
	struct screen screen;
	int headings_line; /* where it was last drawn; 0 if there is no room for the header */
};

/* Each column's width, or 0 for one that there is no room for. The caller frees it. */
static int *fit_columns(const struct table *table)
{
	const struct column *columns = table->columns.items;
	size_t count = table->columns.count;
	int *widths = xcalloc(count, sizeof(*widths));
	int excess = -paint_width() - 1;

	for (size_t i = 0; i < count; i++) {
		if (&columns[i] == table->sort)
			widths[i] = MAX(columns[i].width, text_width(columns[i].label) + 1);
		else if (!columns[i].hidden)
			widths[i] = columns[i].width;
		excess += widths[i] ? widths[i] + 1 : 0;
	}
	while (excess > 0) {
		size_t least = count;

		for (size_t i = 0; i + 1 < count; i++)
			if (widths[i] && &columns[i] != table->sort &&
			    (least == count || columns[i].priority > columns[least].priority))
				least = i;
		if (least == count)
			break;
		excess -= widths[least] + 1;
		widths[least] = 0;
	}
	widths[count - 1] = MAX(widths[count - 1] - excess, 1);
	return widths;
}

static void draw_field(const struct column *column, int width, unsigned attributes,
		       const char *text)
{
	paint_field(attributes, text, column->style == STYLE_TEXT ? -width : width);
}

static void draw_headings(const struct table *table, const int *widths)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		bool rising = column->ascending != table->settings.reverse;
		char label[sizeof(column->label) + 4];

		if (!widths[i])
			continue;
		snprintf(label, sizeof(label), "%s%s", column->label,
			 column != table->sort ? ""
			 : rising	       ? paint_glyph("▲", "^")
					       : paint_glyph("▼", "v"));
		draw_field(column, widths[i],
			   ATTR_UNDERLINE | ATTR_BOLD |
				   (column == table->sort ? ATTR_ACCENT : ATTR_PLAIN),
			   label);
		paint_spaces(ATTR_UNDERLINE, 1);
	}
}

static void draw_line(const struct tui *tui, const struct line *line, const int *widths,
		      bool selected)
{
	const struct table *table = tui->table;
	unsigned base = (selected ? ATTR_REVERSE : 0) |
			(line->row->kind == ROW_TREE ? ATTR_BOLD : 0) |
			(line->row->exited && !selected ? ATTR_DIM : 0);

	for (size_t i = 0; i < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		char buffer[256];

		if (!widths[i])
			continue;

		struct cell cell = table_cell(table, column, line->row);
		unsigned attributes = base | (selected ? 0 : paint_attributes_of(&cell));

		if (i + 1 < table->columns.count) {
			const char *change = tui->baseline
						     ? baseline_change(tui->baseline, column,
								       line->row, &cell, buffer)
						     : NULL;

			draw_field(column, widths[i], attributes,
				   change ? change : cell_format(&cell, column->style, buffer));
			paint_spaces(attributes, 1);
			continue;
		}
		order_branches(line, buffer, sizeof(buffer));
		paint_text(attributes, buffer);
		paint_text(attributes, cell_format(&cell, column->style, buffer));
		paint_text(attributes, line->row->exited ? " (exited)" : "");
	}
	if (selected)
		paint_spaces(base, paint_width() - paint_column());
}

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
	if (dropped)
		paint_format(ATTR_ACCENT, "[%zu more in details] ", dropped);
	if (row)
		caption_row(table->frame, row, caption);
	paint_text(ATTR_PLAIN, row ? caption : "No task to show.");
}

static void draw(struct tui *tui, struct screen *screen)
{
	const struct table *table = tui->table;
	struct viewport *viewport = &tui->viewport;
	int *widths = fit_columns(table);
	int top = header_draw(tui);
	int footer = paint_height() < 6 ? paint_height() > 3 : FOOTER_LINES;

	((struct tasks_screen *)screen)->headings_line = top;
	viewport->height = (size_t)MAX(paint_height() - top - 1 - footer, 0);
	viewport->first = table_scroll(table, viewport->first, viewport->height, tui->selected);
	paint_line(top);
	draw_headings(table, widths);
	for (size_t i = viewport->first; i < MIN(table->count, viewport->first + viewport->height);
	     i++) {
		paint_line(++top);
		draw_line(tui, &table->lines[i], widths, i == tui->selected);
	}
	if (footer == FOOTER_LINES)
		draw_footer(tui, widths);
	free(widths);
}

static void click_heading(struct tui *tui, int x)
{
	int *widths = fit_columns(tui->table);
	size_t i = 0;

	while (i + 1 < tui->table->columns.count && (!widths[i] || (x -= widths[i] + 1) >= 0))
		i++;
	free(widths);

	const struct column *column = &tui->table->columns.items[i];

	tui_sort(tui, column->name, column == tui->table->sort && !tui->settings->reverse);
}

static void click(struct tui *tui, int headings_line, const struct input *input)
{
	int tab = headings_line ? header_tab_at(tui, input->line, input->column) : -1;
	int below = input->line - headings_line - 1;
	uint64_t position = headings_line ? header_position_at(tui, input->line, input->column) : 0;

	if (position)
		tui->host->jump(tui->host->context, position);
	else if (tab >= 0)
		tui_choose_set(tui, (size_t)tab);
	else if (below == -1)
		click_heading(tui, input->column);
	else if (below >= 0 && (size_t)below < tui->viewport.height)
		tui_select(tui, tui->viewport.first + (size_t)below);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	size_t line = tui->selected;

	if (input->key == K_CLICK)
		click(tui, ((struct tasks_screen *)screen)->headings_line, input);
	else if (screen_move(&line, tui->table->count, tui->viewport.height, input->key))
		tui_select(tui, line);
	else
		return false;
	tui_tell_host(tui);
	return true;
}

static const struct screen_type tasks_screen = {
	.size = sizeof(struct tasks_screen),
	.draw = draw,
	.key = key,
	.hints = "? help  ←→ set  e events  <> sort  / filter  Enter details  p profile  q quit",
};

void tasks_open(struct tui *tui)
{
	struct screen *screen = screen_push(tui, &tasks_screen);

	if (tui->host->timeline)
		screen->hints = "? help  Space play  [] step  j jump  <> sort  g sum  Enter "
				"details  q quit";
	else if (tui->host->output)
		screen->hints = "? help  ←→ set  o output  <> sort  / filter  Enter details  p "
				"profile  q quit";
}
