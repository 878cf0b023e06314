#include "pmtop/tui/details.h"

#include <math.h>
#include <stdio.h>

#include "pmtop/base/text.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/tui/header.h"
#include "pmtop/tui/paint.h"
#include "pmtop/view/caption.h"

#define SPARK_MAX 60

/* Lays lines out below a fixed top, skipping those scrolled away. */
struct page {
	const struct tui *tui;
	const struct row *row;
	int top, line;
	int name_width;
	struct frame *recent[SPARK_MAX];
	struct row *past[SPARK_MAX]; /* the same task in each; NULL where it was absent */
	size_t count;
};

static void new_line(struct page *page)
{
	paint_line(page->line >= page->top && page->line < paint_height() - 1 ? page->line : -1);
	page->line++;
}

static void draw_remark(struct page *page, unsigned attributes, const char *text)
{
	for (int room = MAX(paint_width() - 4, 8); text && *text;) {
		new_line(page);
		paint_spaces(ATTR_PLAIN, 4);
		text = paint_words(attributes, text, room);
	}
}

static void draw_history(const struct page *page, const struct column *column)
{
	size_t shown = MIN(page->count, (size_t)MAX(paint_width() - paint_column() - 1, 0));
	double values[SPARK_MAX];

	for (size_t i = 0; i < shown; i++) {
		size_t at = page->count - shown + i;
		struct cell cell = { .value = NAN };

		if (page->past[at])
			cell = column->get(&(struct cell_source){
				page->recent[at], page->tui->settings, column, page->past[at] });
		values[i] =
			cell.status == STATUS_IDLE && column->kind == COLUMN_EVENT ? 0 : cell.value;
	}
	paint_spaces(ATTR_PLAIN, 1);
	paint_sparkline(ATTR_ACCENT, values, shown);
}

static void draw_coverage(const struct cell *cell)
{
	char text[16] = "";

	if (status_has_coverage(cell->status))
		snprintf(text, sizeof(text), "%.0f", cell_percent(cell->coverage));
	paint_field(ATTR_PLAIN, text, 5);
}

static void draw_cores(struct page *page, const struct layout *layout, size_t slot)
{
	const struct core_share *shares = row_shares(page->row, slot);
	double enabled_ns = (double)MAX(page->row->readings[slot].enabled_ns, 1);
	char number[NUMBER_TEXT];

	for (size_t core = 0; core < layout->core_count; core++) {
		new_line(page);
		paint_spaces(ATTR_PLAIN, 2);
		paint_field(ATTR_PLAIN, layout->cores[core], 2 - page->name_width);
		paint_field(ATTR_PLAIN,
			    shares[core].running_ns ? number_grouped(number, shares[core].raw)
						    : cell_sign(STATUS_IDLE),
			    16);
		paint_format(ATTR_DIM, "  counted in %.0f%% of the CPU time",
			     100 * (double)shares[core].running_ns / enabled_ns);
	}
}

static void draw_event(struct page *page, const struct column *column)
{
	const struct table *table = page->tui->table;
	const struct layout *layout = table->frame->layout;
	const struct layout_event *event = &layout->events[column->index];
	const struct reading *reading = &page->row->readings[event->slot];
	struct cell cell = table_cell(table, column, page->row);
	char number[NUMBER_TEXT];

	new_line(page);
	paint_field(ATTR_BOLD, column->name, -page->name_width);
	paint_field(paint_attributes_of(&cell),
		    reading_has_count(reading) ? cell_count(event, reading->count, number)
					       : status_name(reading->status),
		    16);
	paint_field(paint_attributes_of(&cell), cell_format(&cell, STYLE_RATE, number), 8);
	if (reading->total < 1000 && event->scale == 0)
		number_grouped(number, reading->total);
	else
		number_compact(number, layout_value(event, reading->total));
	paint_field(ATTR_PLAIN, reading_has_count(reading) || reading->total ? number : "", 7);
	draw_coverage(&cell);
	draw_history(page, column);
	if (reading->status == STATUS_OK && event->hardware)
		draw_cores(page, layout, event->slot);
	draw_remark(page, ATTR_DIM, appearance_help(&layout->set->events[column->index].look));
	if (reading->status != STATUS_IDLE)
		draw_remark(page, ATTR_WARN, layout_reason(layout, event->slot, reading));
	draw_remark(page, ATTR_DIM, caption_origin(event));
}

static void draw_metric(struct page *page, const struct column *column)
{
	struct cell cell = table_cell(page->tui->table, column, page->row);
	char number[NUMBER_TEXT];

	new_line(page);
	paint_field(ATTR_BOLD, column->name, -page->name_width);
	paint_field(paint_attributes_of(&cell), cell_format(&cell, column->style, number), 16);
	paint_spaces(ATTR_PLAIN, 15);
	draw_coverage(&cell);
	draw_history(page, column);
	draw_remark(page, ATTR_DIM, column->help);
}

static void draw_identity(struct page *page)
{
	const struct table *table = page->tui->table;
	char number[NUMBER_TEXT];

	new_line(page);
	paint_format(ATTR_BOLD, "%s  ", task_title(page->row->task, false));
	for (size_t i = 0; i + 1 < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		struct cell cell = table_cell(table, column, page->row);

		if (column->kind == COLUMN_FIELD) {
			paint_format(ATTR_DIM, "%s ", column->label[1] ? column->label : "STATE");
			paint_format(ATTR_PLAIN, "%s  ", cell_format(&cell, column->style, number));
		}
	}
	draw_remark(page, ATTR_PLAIN, page->row->task->cmdline);
	draw_remark(page, ATTR_PLAIN, page->row->task->cgroup);
	draw_remark(page, ATTR_WARN,
		    page->row->partial ? "counted for only part of the interval" : "");
}

/* Draws a member's row, or the headings if no row is given. */
static void draw_member(struct page *page, const struct table *members, const struct row *row)
{
	char number[NUMBER_TEXT];

	new_line(page);
	for (size_t i = 0; i < members->columns.count; i++) {
		const struct column *column = &members->columns.items[i];
		bool last = i + 1 == members->columns.count;
		struct cell cell =
			row ? table_cell(members, column, row)
			    : (struct cell){ .status = STATUS_OK, .text = column->label };

		if (!last && (column->hidden || column->style == STYLE_TEXT ||
			      paint_column() + column->width + 16 > paint_width()))
			continue;
		paint_field(row ? paint_attributes_of(&cell) : ATTR_UNDERLINE,
			    cell_format(&cell, column->style, number),
			    last ? paint_column() - paint_width() : column->width);
		paint_spaces(row ? ATTR_PLAIN : ATTR_UNDERLINE, 1);
	}
}

static void draw_members(struct page *page)
{
	const struct table *table = page->tui->table;
	struct settings settings = table->settings;

	settings.by = BY_PROCESS;
	settings.forest = settings.tree_on_top = false;

	struct table *members = table_new(table->frame, &settings);

	new_line(page);
	draw_member(page, members, NULL);
	for (size_t i = 0; i < members->count; i++)
		if (aggregate_contains(page->row, members->lines[i].row, &table->settings))
			draw_member(page, members, members->lines[i].row);
	table_free(members);
}

static void draw_measurements(struct page *page)
{
	const struct columns *columns = &page->tui->table->columns;

	page->name_width = page->row->core_count ? 20 : 0;
	for (size_t i = 0; i < columns->count; i++)
		page->name_width = MIN(MAX(page->name_width, text_width(columns->items[i].name)),
				       MAX(paint_width() - 50, 10));
	new_line(page);
	new_line(page);
	paint_field(ATTR_UNDERLINE, "EVENT", -page->name_width);
	paint_format(ATTR_UNDERLINE, "%16s%8s%7s%5s HISTORY", "COUNT", "RATE/s", "TOTAL", "COV%");
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i].kind == COLUMN_EVENT)
			draw_event(page, &columns->items[i]);
		else if (columns->items[i].kind == COLUMN_METRIC)
			draw_metric(page, &columns->items[i]);
	}
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct page page = { .tui = tui, .top = header_draw(tui) };
	const struct row *wanted = screen->subject;

	page.line = page.top - (int)screen->scroll;
	page.count = tui_recent(tui, page.recent, SPARK_MAX);
	for (size_t i = 0; i < page.count; i++)
		page.past[i] = table_row_in(tui->table, page.recent[i], wanted);
	page.row = page.past[page.count - 1];
	if (page.row) {
		draw_identity(&page);
		if (page.row->kind == ROW_SUM)
			draw_members(&page);
		draw_measurements(&page);
	} else {
		draw_remark(&page, ATTR_WARN, "This row is gone. Esc goes back to the table.");
	}
	for (size_t i = 0; i < page.count; i++)
		row_unref(page.past[i]);
	screen->scroll_limit = (size_t)MAX(page.line + (int)screen->scroll - paint_height() + 2, 1);
}

static const struct screen_type details_screen = {
	.draw = draw,
	.key = screen_scroll_key,
	.hints = "Esc back  ←→ set  Up/Down scroll  p profile  k signal  q quit",
};

void details_toggle(struct tui *tui, UNUSED int key)
{
	struct row *row = screen_subject(tui);

	if (screen_is(tui, &details_screen))
		screen_pop(tui);
	else if (row)
		screen_open(tui, &details_screen, row);
	tui_apply(tui);
}
