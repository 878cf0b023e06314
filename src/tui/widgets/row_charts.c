#include "tui/widgets/row_charts.h"

#include <math.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/paint.h"

#define GAP 2
#define WIDTH_MIN (CHART_AXIS_WIDTH + 31 + GAP)
#define ACROSS_MAX 3

void row_charts_update(struct row_charts *self, const struct subject *subject)
{
	static const char *const basic[] = { "cpu", "rss", "memory" };
	const struct columns *columns = &subject->table->columns;
	AUTO_FREE struct trend_key *keys = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(basic); i++) {
		const struct column *column = columns_find(columns, basic[i]);

		if (column && column->kind == COLUMN_FIELD)
			APPEND(keys, count,
			       (struct trend_key){ subject->row,
						   (size_t)(column - columns->items) });
	}
	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i].kind != COLUMN_FIELD &&
		    column_is_figure(&columns->items[i], subject->table->frame->layout))
			APPEND(keys, count, (struct trend_key){ subject->row, i });
	self->across = (size_t)MIN(MAX(paint_width() / WIDTH_MIN, 1), ACROSS_MAX);
	self->length = (size_t)MIN(
		MAX(paint_width() / (int)self->across - CHART_AXIS_WIDTH - GAP, 12), TREND_MAX);
	trends_update(&self->trends, subject->table, subject->history, keys, count, self->length);
}

static const char *unit_of(const struct table *table, const struct column *column,
			   const struct chart *chart, char out[NUMBER_TEXT])
{
	const struct layout *layout = table->frame->layout;
	const char *unit =
		column->kind == COLUMN_METRIC ? layout->set->metrics[column->index].unit : NULL;

	if (column->kind != COLUMN_EVENT)
		return column->style == STYLE_PERCENT ? column->field ? "% of a CPU" : "%"
		       : unit			      ? unit
						      : "";
	unit = chart->is_time ? "" : layout->events[column->index].unit;
	snprintf(out, NUMBER_TEXT, "%s%s/s", *unit ? " " : "", unit);
	return out;
}

/* A name with the current value, which is the one at the chart's right end. */
static void draw_title(const struct table *table, const struct trend *trend,
		       const struct chart *chart)
{
	const struct column *column = &table->columns.items[trend->key.column];
	struct cell cell = table_cell(table, column, trend->key.row);
	char number[NUMBER_TEXT], unit[NUMBER_TEXT], name[128], value[2 * NUMBER_TEXT];

	snprintf(value, sizeof(value), "  %s%s",
		 chart->is_time ? cell_time(&cell, number)
				: cell_format(&cell, column->style, number),
		 isnan(cell.value) ? "" : unit_of(table, column, chart, unit));
	text_fit(name, sizeof(name), column->field ? column->label : column->name,
		 MAX(CHART_AXIS_WIDTH + (int)chart->count - text_width(value), 1));
	paint_text(ATTR_BOLD, name);
	paint_text(paint_attributes_of(&cell), value);
}

static void draw_across(const struct row_charts *self, const struct subject *subject,
			struct list *list, const struct trend *const *trends, size_t count)
{
	const struct table *table = subject->table;
	int height = MIN(MAX(paint_height() / 11, 2), 5);
	uint64_t span_ns = trend_span_ns(table, subject->history, self->length);
	struct chart charts[ACROSS_MAX];

	for (size_t i = 0; i < count; i++)
		charts[i] = chart_make(trends[i]->values, self->length, height,
				       &table->columns.items[trends[i]->key.column],
				       table->frame->layout);
	for (int line = paint_height() < 30 ? -1 : -2; line <= height; line++) {
		list_add_line(list);
		for (size_t i = 0; i < count && line >= -1; i++) {
			paint_pad_to(ATTR_PLAIN, (int)i * (paint_width() / (int)self->across));
			if (line < 0)
				draw_title(table, trends[i], &charts[i]);
			else if (line < height)
				chart_draw_line(&charts[i], line);
			else
				chart_draw_time_axis(&charts[i], span_ns);
		}
	}
}

/* What can't be counted at all has its reason in the list, and no chart. */
static bool is_worth_a_chart(const struct table *table, const struct trend *trend)
{
	enum status status =
		table_cell(table, &table->columns.items[trend->key.column], trend->key.row).status;

	return status != STATUS_UNSUPPORTED && status != STATUS_DENIED;
}

void row_charts_draw(const struct row_charts *self, const struct subject *subject,
		     struct list *list, bool first_line)
{
	const struct trend *waiting[ACROSS_MAX];
	size_t count = 0, lines = 0;

	for (size_t i = 0; i < self->trends.count; i++) {
		if (is_worth_a_chart(subject->table, &self->trends.items[i]))
			waiting[count++] = &self->trends.items[i];
		if (!count || (count < self->across && i + 1 < self->trends.count))
			continue;
		if (first_line == !lines++)
			draw_across(self, subject, list, waiting, count);
		count = 0;
	}
}
