#include "pmtop/tui/details.h"

#include <math.h>
#include <stdio.h>

#include "pmtop/base/text.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/model/generic.h"
#include "pmtop/tui/page.h"
#include "pmtop/tui/paint.h"
#include "pmtop/view/caption.h"
#include "pmtop/view/cause.h"

#define SPARK_MAX 60

struct details {
	struct page page;
	const struct tui *tui;
	const struct row *row;

	int name_width;
	struct frame *recent[SPARK_MAX];
	struct row *past[SPARK_MAX]; /* the same task in each; NULL where it was absent */
	size_t count;
};

static void draw_remark(struct details *self, unsigned attributes, const char *text)
{
	page_paragraph(&self->page, 4, attributes, text);
}

static void draw_history(const struct details *self, const struct column *column)
{
	size_t shown = MIN(self->count, (size_t)MAX(paint_width() - paint_column() - 1, 0));
	double values[SPARK_MAX];

	for (size_t i = 0; i < shown; i++) {
		size_t at = self->count - shown + i;
		struct cell cell = { .value = NAN };

		if (self->past[at])
			cell = column->get(&(struct cell_source){
				self->recent[at], self->tui->settings, column, self->past[at] });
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

static void draw_cores(struct details *self, const struct layout *layout, size_t slot)
{
	const struct core_share *shares = row_shares(self->row, slot);
	double enabled_ns = (double)MAX(self->row->readings[slot].enabled_ns, 1);
	char number[NUMBER_TEXT];

	for (size_t core = 0; core < layout->core_count; core++) {
		page_line(&self->page);
		paint_spaces(ATTR_PLAIN, 2);
		paint_field(ATTR_PLAIN, layout->cores[core], 2 - self->name_width);
		paint_field(ATTR_PLAIN,
			    shares[core].running_ns ? number_grouped(number, shares[core].raw)
						    : cell_sign(STATUS_IDLE),
			    16);
		paint_format(ATTR_DIM, "  counted in %.0f%% of the CPU time",
			     100 * (double)shares[core].running_ns / enabled_ns);
	}
}

static void draw_event(struct details *self, const struct column *column)
{
	const struct table *table = self->tui->table;
	const struct layout *layout = table->frame->layout;
	const struct layout_event *event = &layout->events[column->index];
	struct reading reading = frame_reading(table->frame, self->row, event->slot);
	bool is_time = generic_is_time(layout->set->events[column->index].spec);
	struct cell cell = table_cell(table, column, self->row);
	char number[NUMBER_TEXT];

	page_line(&self->page);
	paint_field(ATTR_BOLD, column->name, -self->name_width);
	paint_field(paint_attributes_of(&cell),
		    reading_has_count(&reading)
			    ? cell_count(layout, column->index, reading.count, number)
			    : status_name(reading.status),
		    16);
	paint_field(paint_attributes_of(&cell),
		    is_time ? cell_time(&cell, number) : cell_format(&cell, STYLE_RATE, number), 8);
	if (is_time)
		cell_time(&(struct cell){ .status = STATUS_OK, .value = (double)reading.total },
			  number);
	else if (reading.total < 1000 && event->scale == 0)
		number_grouped(number, reading.total);
	else
		number_compact(number, layout_value(event, reading.total));
	paint_field(ATTR_PLAIN, reading_has_count(&reading) || reading.total ? number : "", 7);
	draw_coverage(&cell);
	draw_history(self, column);
	if (reading.status == STATUS_OK && event->hardware)
		draw_cores(self, layout, event->slot);
	draw_remark(self, ATTR_DIM, appearance_help(&layout->set->events[column->index].look));
	if (reading.status != STATUS_IDLE)
		draw_remark(self, ATTR_WARN, layout_reason(layout, event->slot, &reading));
	draw_remark(self, ATTR_DIM, caption_origin(event));
}

static void draw_metric(struct details *self, const struct column *column)
{
	struct cell cell = table_cell(self->tui->table, column, self->row);
	char number[NUMBER_TEXT];

	page_line(&self->page);
	paint_field(ATTR_BOLD, column->name, -self->name_width);
	paint_field(paint_attributes_of(&cell), cell_format(&cell, column->style, number), 16);
	paint_spaces(ATTR_PLAIN, 15);
	draw_coverage(&cell);
	draw_history(self, column);
	draw_remark(self, ATTR_DIM, column->help);
}

static void draw_identity(struct details *self)
{
	const struct table *table = self->tui->table;
	char number[NUMBER_TEXT];

	page_line(&self->page);
	paint_format(ATTR_BOLD, "%s  ", task_title(self->row->task, false));
	for (size_t i = 0; i + 1 < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		struct cell cell = table_cell(table, column, self->row);

		const char *label = column->label[1] ? column->label : "STATE",
			   *text = cell_format(&cell, column->style, number);

		if (column->kind != COLUMN_FIELD || !*text)
			continue;
		if (paint_column() + text_width(label) + 1 + text_width(text) > paint_width())
			page_line(&self->page);
		paint_format(ATTR_DIM, "%s ", label);
		paint_format(ATTR_PLAIN, "%s  ", text);
	}
	draw_remark(self, ATTR_PLAIN, self->row->task->cmdline);
	draw_remark(self, ATTR_PLAIN, self->row->task->cgroup);
	draw_remark(self, ATTR_WARN,
		    self->row->partial ? "counted for only part of the interval" : "");
}

/* Draws a member's row, or the headings if no row is given. */
static void draw_member(struct details *self, const struct table *members, const struct row *row)
{
	char number[NUMBER_TEXT];

	page_line(&self->page);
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

static void draw_members(struct details *self)
{
	const struct table *table = self->tui->table;
	struct settings settings = table->settings;

	settings.by = BY_PROCESS;
	settings.forest = settings.tree_on_top = false;

	struct table *members = table_new(table->frame, &settings);

	page_line(&self->page);
	draw_member(self, members, NULL);
	for (size_t i = 0; i < members->count; i++)
		if (aggregate_contains(self->row, members->lines[i].row, &table->settings))
			draw_member(self, members, members->lines[i].row);
	table_free(members);
}

static void draw_measurements(struct details *self)
{
	const struct columns *columns = &self->tui->table->columns;

	self->name_width = self->row->core_count ? 20 : 0;
	for (size_t i = 0; i < columns->count; i++)
		self->name_width = MIN(MAX(self->name_width, text_width(columns->items[i].name)),
				       MAX(paint_width() - 50, 10));
	page_line(&self->page);
	page_line(&self->page);
	paint_field(ATTR_UNDERLINE, "EVENT", -self->name_width);
	paint_format(ATTR_UNDERLINE, "%16s%8s%7s%5s HISTORY", "COUNT", "RATE/s", "TOTAL", "COV%");
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i].kind == COLUMN_EVENT)
			draw_event(self, &columns->items[i]);
		else if (columns->items[i].kind == COLUMN_METRIC)
			draw_metric(self, &columns->items[i]);
	}
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct details self = { .page = page_begin(tui, screen), .tui = tui };
	const struct row *wanted = screen->subject;
	char cause[CAPTION_MAX];

	self.count = tui_recent(tui, self.recent, SPARK_MAX);
	for (size_t i = 0; i < self.count; i++)
		self.past[i] = table_row_in(tui->table, self.recent[i], wanted);
	self.row = self.past[self.count - 1];
	if (self.row) {
		cause_describe(tui->table, self.row, cause);
		page_paragraph(&self.page, 0, ATTR_BOLD | ATTR_ACCENT, cause);
		draw_identity(&self);
		if (self.row->kind == ROW_SUM)
			draw_members(&self);
		draw_measurements(&self);
	} else {
		draw_remark(&self, ATTR_WARN, "This row is gone. Esc goes back to the table.");
	}
	for (size_t i = 0; i < self.count; i++)
		row_unref(self.past[i]);
	page_end(&self.page, screen);
}

static const struct screen_type details_screen = {
	.draw = draw,
	.key = screen_scroll_key,
	.shows_waits = true,
	.hints = "Esc back  ←→ set  Up/Down scroll  w waits  p profile  k signal  q quit",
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
