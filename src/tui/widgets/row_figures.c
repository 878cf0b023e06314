#include "tui/widgets/row_figures.h"

#include <stdio.h>

#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/view/table/caption.h"
#include "tui/widgets/call_table.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/paint.h"

#define COUNT_WIDTH 17
#define RATE_WIDTH 9 /* and of the total */

struct details {
	struct list *list;
	const struct table *table;
	const struct trends *trends;
	struct row *row;
	int name_width;
};

static void draw_remark(struct details *self, unsigned attributes, const char *text)
{
	list_add_paragraph(self->list, 4, attributes, text);
}

static void draw_history(const struct details *self, const struct column *column)
{
	const struct trends *trends = self->trends;

	paint_spaces(ATTR_PLAIN, 1);
	for (const struct trend *trend = trends->items; trend < trends->items + trends->count;
	     trend++)
		if (&self->table->columns.items[trend->key.column] == column)
			sparkline_draw(
				ATTR_ACCENT, trend->values,
				MIN(trend->known, (size_t)MAX(paint_width() - paint_column(), 0)),
				column->style);
}

static void draw_cores(struct details *self, const struct layout *layout, size_t slot)
{
	const struct core_share *shares = row_shares(self->row, slot);
	double enabled_ns = (double)MAX(self->row->readings[slot].enabled_ns, 1);
	char number[NUMBER_TEXT];

	for (size_t core = 0; core < layout->core_count; core++) {
		list_add_line(self->list);
		paint_spaces(ATTR_PLAIN, 2);
		paint_field(ATTR_PLAIN, layout->cores[core], 2 - self->name_width);
		paint_field(ATTR_PLAIN,
			    shares[core].running_ns ? number_grouped(number, shares[core].raw)
						    : cell_sign(STATUS_IDLE),
			    COUNT_WIDTH);
		paint_format(ATTR_DIM, "  counted in %.0f%% of the CPU time",
			     100 * (double)shares[core].running_ns / enabled_ns);
	}
}

static void draw_marked(const struct cell *cell, const char *number, int width)
{
	char text[NUMBER_TEXT + 1];

	snprintf(text, sizeof(text), "%s%s", cell_mark(cell), number);
	paint_field(paint_attributes_of(cell), text, width);
}

static void draw_event(struct details *self, const struct column *column)
{
	const struct table *table = self->table;
	const struct layout *layout = table->frame->layout;
	const struct layout_event *event = &layout->events[column->index];
	struct reading reading = frame_reading(table->frame, self->row, event->slot);
	bool is_time = generic_is_time(layout->set->events[column->index].spec);
	struct cell cell = cell_of_event(table->frame, self->row, event->slot);
	char number[NUMBER_TEXT];

	list_add_line(self->list);
	paint_field(ATTR_BOLD, column->name, -self->name_width);
	if (reading_has_count(&reading))
		draw_marked(&cell, cell_count(layout, column->index, reading.count, number),
			    COUNT_WIDTH);
	else
		paint_field(paint_attributes_of(&cell), status_name(reading.status), COUNT_WIDTH);
	paint_field(paint_attributes_of(&cell),
		    is_time ? cell_time(&cell, number) : cell_format(&cell, STYLE_RATE, number),
		    RATE_WIDTH);
	if (is_time)
		cell_time(&(struct cell){ .status = STATUS_OK, .value = (double)reading.total },
			  number);
	else if (reading.total < 1000 && event->scale == 0)
		number_grouped(number, reading.total);
	else
		number_compact(number, layout_value(event, reading.total));
	/* The total holds this interval's count, so it is no more exact than that. */
	if (reading_has_count(&reading) || reading.total)
		draw_marked(&cell, number, RATE_WIDTH);
	else
		paint_spaces(ATTR_PLAIN, RATE_WIDTH);
	paint_coverage(&cell);
	draw_history(self, column);
	if (reading.status == STATUS_OK && event->hardware)
		draw_cores(self, layout, event->slot);
	draw_remark(self, ATTR_DIM, appearance_help(&layout->set->events[column->index].look));
	if (reading.status != STATUS_IDLE)
		draw_remark(self, ATTR_WARN, reading_reason(layout, event->slot, &reading));
	draw_remark(self, ATTR_DIM, caption_origin(event));
}

static void draw_metric(struct details *self, const struct column *column)
{
	struct cell cell = table_cell(self->table, column, self->row);

	list_add_line(self->list);
	paint_field(ATTR_BOLD, column->name, -self->name_width);
	paint_cell(paint_attributes_of(&cell), &cell, column->style, COUNT_WIDTH);
	paint_spaces(ATTR_PLAIN, 2 * RATE_WIDTH);
	paint_coverage(&cell);
	draw_history(self, column);
	draw_remark(self, ATTR_DIM, column->help);
}

static void draw_identity(struct details *self)
{
	const struct table *table = self->table;
	char number[NUMBER_TEXT];

	list_add_line(self->list);
	paint_format(ATTR_BOLD, "%s  ", task_title(self->row->task, false));
	for (size_t i = 0; i + 1 < table->columns.count; i++) {
		const struct column *column = &table->columns.items[i];
		struct cell cell = table_cell(table, column, self->row);

		const char *label = column->label[1] ? column->label : "STATE",
			   *text = cell_format(&cell, column->style, number);

		if (column->kind != COLUMN_FIELD || !*text)
			continue;
		if (paint_column() + text_width(label) + 1 + text_width(text) > paint_width())
			list_add_line(self->list);
		paint_format(ATTR_DIM, "%s ", label);
		paint_format(ATTR_PLAIN, "%s  ", text);
	}
	draw_remark(self, ATTR_PLAIN, self->row->task->cmdline);
	draw_remark(self, ATTR_PLAIN, self->row->task->cgroup);
	draw_remark(self, ATTR_WARN,
		    self->row->partial ? "counted for only part of the interval" : "");
}

static void draw_measurements(struct details *self)
{
	const struct columns *columns = &self->table->columns;

	self->name_width = self->row->core_count ? 20 : 0;
	for (size_t i = 0; i < columns->count; i++)
		self->name_width = MIN(MAX(self->name_width, text_width(columns->items[i].name)),
				       MAX(paint_width() - 50, 10));
	list_add_line(self->list);
	list_add_line(self->list);
	paint_field(ATTR_UNDERLINE, "EVENT", -self->name_width);
	paint_format(ATTR_UNDERLINE, "%*s%*s%*s%5s %s", COUNT_WIDTH, "COUNT", RATE_WIDTH, "RATE/s",
		     RATE_WIDTH, "TOTAL", "COV%", self->trends->count ? "HISTORY" : "");
	paint_pad_to(ATTR_UNDERLINE, paint_width());
	for (size_t i = 0; i < columns->count; i++) {
		if (columns->items[i].kind == COLUMN_EVENT)
			draw_event(self, &columns->items[i]);
		else if (columns->items[i].kind == COLUMN_METRIC)
			draw_metric(self, &columns->items[i]);
	}
}

/* Of a thread, the columns that tell it from the others of its process. */
static bool is_listed(const struct table *members, const struct column *column)
{
	if (members->settings.by != BY_THREAD)
		return !column->hidden && column->style != STYLE_TEXT;
	return column->field
		       ? text_equal(column->name, "tid") || text_equal(column->name, "state") ||
				 text_equal(column->name, "cpu")
		       : !column->hidden;
}

/* Draws a member's row, or the headings if no row is given. */
static void draw_member(struct list *list, const struct table *members, const struct row *row)
{
	list_add_line(list);
	for (size_t i = 0; i < members->columns.count; i++) {
		const struct column *column = &members->columns.items[i];
		bool last = i + 1 == members->columns.count;
		struct cell cell =
			row ? table_cell(members, column, row)
			    : (struct cell){ .status = STATUS_OK,
					     .text = last && members->settings.by == BY_THREAD
							     ? "THREAD"
							     : column->label };

		if (!last && (!is_listed(members, column) ||
			      paint_column() + column->width + 16 > paint_width()))
			continue;
		paint_cell(row ? paint_attributes_of(&cell) : ATTR_UNDERLINE, &cell, column->style,
			   last ? paint_column() - paint_width() : column->width);
		paint_spaces(row ? ATTR_PLAIN : ATTR_UNDERLINE, 1);
	}
}

static void list_processes(const struct table *table, const struct row *aggregate,
			   struct list *list)
{
	struct settings settings = table->settings;

	settings.by = BY_PROCESS;
	settings.forest = settings.tree_on_top = false;

	struct table *members = table_new(table->frame, &settings);

	list_add_line(list);
	draw_member(list, members, NULL);
	for (size_t i = 0; i < members->count; i++)
		if (aggregate_contains(aggregate, members->lines[i].row, &table->settings))
			draw_member(list, members, members->lines[i].row);
	table_free(members);
}

static void draw_rest(struct list *list, size_t count)
{
	if (!count)
		return;
	list_add_line(list);
	paint_format(ATTR_DIM, "and %zu more; press a for all", count);
}

/* `frame` has rows for threads. Only the busiest `most` are listed. */
static void list_threads(struct frame *frame, pid_t pid, size_t most, struct list *list)
{
	struct table *threads = table_new(
		frame, &(struct settings){ .sort = "cpu",
					   .by = BY_THREAD,
					   .idle = true,
					   .selection = { .pids = &pid, .pid_count = 1 } });
	size_t count = threads->count > most ? most - 1 : threads->count;

	list_add_line(list);
	draw_member(list, threads, NULL);
	for (size_t i = 0; i < count; i++)
		draw_member(list, threads, threads->lines[i].row);
	draw_rest(list, threads->count - count);
	table_free(threads);
}

static void draw_threads(struct details *self, const struct tui *tui, size_t most)
{
	struct frame *frame = self->table->frame->threads ? self->table->frame
			      : !tui->replay && !tui->paused
				      ? tui->backend->sides[SIDE_THREADS].frame
				      : NULL;

	if (self->row->kind != ROW_TASK || self->row->exited)
		return;
	if (frame) {
		list_threads(frame, self->row->task->pid, most, self->list);
	} else if (tui->replay || tui->paused) {
		list_add_line(self->list);
		list_add_paragraph(self->list, 0, ATTR_DIM,
				   tui->replay
					   ? "This recording has no threads; record with -H."
					   : "Its threads are listed only live; Space goes on.");
	}
}

static void draw_files(struct details *self, size_t most)
{
	const struct call_list *files = self->row->files;

	if (!files)
		return;
	list_add_line(self->list);
	draw_rest(self->list,
		  files->count - call_table_draw(self->list, self->row, DETAIL_FILES,
						 files->count > most ? most - 1 : most));
}

void row_figures_draw(struct row_figures *figures, const struct tui *tui, struct list *list,
		      const struct subject *subject)
{
	struct row_charts *charts = &figures->charts;
	size_t most = figures->lists_all ? SIZE_MAX : (size_t)MAX(paint_height() / 5, 4);
	struct details self = { .list = list,
				.table = subject->table,
				.trends = &charts->trends,
				.row = subject->row };

	draw_identity(&self);
	draw_files(&self, most);
	if (frame_is_total(self.table->frame)) {
		trends_free(&charts->trends);
		draw_measurements(&self);
		return;
	}
	row_charts_update(charts, subject);
	row_charts_draw(charts, subject, self.list, true);
	if (self.row->kind == ROW_SUM)
		list_processes(self.table, self.row, self.list);
	draw_measurements(&self);
	draw_threads(&self, tui, most);
	row_charts_draw(charts, subject, self.list, false);
}
