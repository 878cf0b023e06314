#include "tui/widgets/machine_panel.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/view/table/trends.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/cpu_meters.h"
#include "tui/widgets/paint.h"

#define WIDTH_MIN 80
#define HEIGHT_MIN 24
#define REPLAY_HEIGHT_MIN 32 /* as the timeline takes room too */
#define TEXT_LINES 3	     /* time, memory and pressure */
#define TEXT_WIDTH_MIN 47
#define PRESSURE_WARN 10 /* percent */

bool machine_panel_fits(const struct tui *tui)
{
	return tui->table->frame->usage && paint_width() >= WIDTH_MIN &&
	       paint_height() >= (tui->replay ? REPLAY_HEIGHT_MIN : HEIGHT_MIN);
}

static void draw_percent(unsigned attributes, const struct cell *cell, int width)
{
	char number[NUMBER_TEXT], text[NUMBER_TEXT];

	snprintf(text, sizeof(text), "%s%s",
		 cell_format(cell, cell->value >= 99.95 ? STYLE_WHOLE : STYLE_PERCENT, number),
		 isnan(cell->value) ? "" : "%");
	paint_spaces(ATTR_PLAIN, 1);
	paint_field(isnan(cell->value) ? ATTR_DIM : attributes, text, -width);
}

static struct cell share_of_time(const struct machine_usage *usage, enum cpu_state state)
{
	double all = 0;

	for (size_t i = 0; i < CPU_STATE_COUNT; i++)
		all += (double)usage->ticks[i];
	return all > 0 ? (struct cell){ STATUS_OK,
					.value = 100 * (double)usage->ticks[state] / all }
		       : (struct cell){ STATUS_PENDING, .value = NAN };
}

static void draw_times(const struct machine_usage *usage, int width)
{
	paint_field(ATTR_BOLD, "All CPUs", 1 - METER_LABEL_WIDTH);
	for (enum cpu_state state = 0; state <= CPU_IOWAIT; state++) {
		struct cell cell = share_of_time(usage, state);

		if (state == CPU_IOWAIT && paint_column() + (int)strlen(" iowait 99.9%") > width)
			break;
		paint_spaces(ATTR_PLAIN, 1);
		if (state == CPU_IOWAIT)
			paint_text(ATTR_PLAIN, "iowait");
		else
			bar_draw_legend(&cpu_meter_parts[state], ATTR_PLAIN);
		draw_percent(ATTR_PLAIN, &cell, 5);
	}
}

static void draw_memory(const struct machine_usage *usage, int width)
{
	static const struct bar_part used_part = { "used", ATTR_ACCENT, TEXTURE_SOLID };
	struct cell all = { STATUS_OK, .value = (double)usage->memory_bytes };
	struct cell used = { STATUS_OK, .value = all.value - (double)usage->available_bytes };
	char texts[2][NUMBER_TEXT];

	paint_field(ATTR_BOLD, "Memory", -METER_LABEL_WIDTH);
	if (!usage->memory_bytes) {
		paint_text(ATTR_DIM, cell_sign(STATUS_UNSUPPORTED));
		return;
	}
	bar_draw(&used_part, (double[]){ 100 * used.value / all.value }, 1,
		 MIN(width - METER_LABEL_WIDTH - (int)strlen(" 10.0G of 10.0G"), 40), 0);
	paint_format(ATTR_PLAIN, " %5s of %s", cell_format(&used, STYLE_BYTES, texts[0]),
		     cell_format(&all, STYLE_BYTES, texts[1]));
}

void machine_panel_draw_pressure(const struct frame *frame, const struct pressure *pressure)
{
	paint_field(ATTR_BOLD, "Pressure", -METER_LABEL_WIDTH);
	if (!pressure->known && frame->span_ns) {
		paint_text(ATTR_DIM, "n/a: it needs a kernel with psi=1");
		return;
	}
	for (enum resource i = 0; i < RESOURCE_COUNT; i++) {
		struct cell cell = cell_of_pressure(frame, pressure, i);

		paint_text(ATTR_PLAIN, resource_name(i));
		draw_percent(cell.value >= PRESSURE_WARN ? ATTR_WARN : ATTR_PLAIN, &cell, 6);
	}
}

static void draw_graph_title(const struct tui *tui, const struct column *figure, size_t count)
{
	const struct table *table = tui->table;
	struct cell cell = table_cell(table, figure, table->frame->total);
	char text[NUMBER_TEXT], remark[64];

	paint_spaces(ATTR_PLAIN, CHART_AXIS_WIDTH);
	paint_format(ATTR_BOLD, "%s ", figure->label);
	paint_field(paint_attributes_of(&cell) | ATTR_BOLD, cell_format(&cell, figure->style, text),
		    -7);
	chart_format_span(trend_span_ns(table, tui->history, count), text);
	snprintf(remark, sizeof(remark), "%s, last %s",
		 *table->settings.selection.text ? "unfiltered" : "in total", text);

	int room = paint_width() - paint_column();
	const char *shown = text_width(remark) <= room ? remark : strstr(remark, "last");

	paint_field(ATTR_DIM, text_width(shown) <= room ? shown : "", MAX(room, 0));
}

/* Meters that don't fit beside the graph get the whole width, above it. */
static struct cpu_meters choose_meters(const struct machine_usage *usage, int width, int lines,
				       bool *above)
{
	struct cpu_meters meters = cpu_meters_as_bars(usage, width, lines);

	*above = !meters.lines;
	if (*above)
		meters = cpu_meters_as_bars(usage, paint_width(), paint_height() / 11);
	if (!meters.lines) {
		meters = cpu_meters_compact(usage, width, lines, 1);
		*above = !meters.lines;
	}
	for (size_t per_meter = 1; !meters.lines && per_meter <= usage->cpu_count; per_meter *= 2)
		meters = cpu_meters_compact(usage, paint_width(), paint_height() / 6, per_meter);
	return meters;
}

int machine_panel_draw(const struct tui *tui, int line)
{
	const struct frame *frame = tui->table->frame;
	const struct column *figure = tui_figure(tui);
	int lines = MIN(MAX(paint_height() / 7, TEXT_LINES + 1), 7);
	int graph_width = MIN(MIN(paint_width() / 2, paint_width() - TEXT_WIDTH_MIN - 1),
			      CHART_AXIS_WIDTH + TREND_MAX);
	int width = paint_width() - graph_width - 1;
	size_t count = (size_t)(graph_width - CHART_AXIS_WIDTH);
	double values[TREND_MAX];
	bool above;
	struct cpu_meters meters = choose_meters(frame->usage, width, lines - TEXT_LINES, &above);
	int beside = above ? 0 : meters.lines;

	for (int i = 0; above && i < meters.lines; i++) {
		paint_line(line++);
		cpu_meters_draw_line(&meters, frame->usage, i);
	}
	lines = above ? MAX(lines - meters.lines, TEXT_LINES) : MIN(lines, beside + TEXT_LINES + 1);
	trend_of_total(tui->table, tui->history, figure, values, count);

	struct chart chart = chart_make(values, count, lines - 1, figure, frame->layout);

	for (int i = 0; i < lines; i++) {
		paint_line(line++);
		if (i < beside)
			cpu_meters_draw_line(&meters, frame->usage, i);
		else if (i == beside)
			draw_times(frame->usage, width);
		else if (i == beside + 1)
			draw_memory(frame->usage, width);
		else if (i == beside + 2)
			machine_panel_draw_pressure(frame, &frame->usage->pressure);
		paint_pad_to(ATTR_PLAIN, width + 1);
		if (i)
			chart_draw_line(&chart, i - 1);
		else
			draw_graph_title(tui, figure, count);
	}
	return line;
}
