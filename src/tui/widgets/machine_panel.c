#include "tui/widgets/machine_panel.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/machine_usage.h"
#include "pmtop/base/text.h"
#include "pmtop/view/table/trends.h"
#include "tui/widgets/bar.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/paint.h"

#define WIDTH_MIN 80
#define HEIGHT_MIN 24
#define REPLAY_HEIGHT_MIN 32 /* as the timeline takes room too */
#define TEXT_LINES 3	     /* time, memory and pressure */
#define TEXT_WIDTH_MIN 47
#define PRESSURE_WARN 10 /* percent */
#define METER_LABEL_WIDTH 9

/* A bar has its CPU's number before it, and its percentage and a gap after it. */
#define NUMBER_WIDTH 3
#define BAR_EXTRA (NUMBER_WIDTH + 1 + 5 + 1)
#define BAR_METER_MIN (BAR_EXTRA + 6)
#define BAR_METER_MAX (BAR_EXTRA + 40)
#define GROUP 8 /* compact meters stand in groups of so many */

/* A meter for each CPU is a bar, or else one character. Each core type has its own lines. */
struct cpu_meters {
	int lines;	  /* 0 if they don't fit */
	int width;	  /* of one meter, with the gap after it */
	size_t per_line;  /* meters */
	size_t per_meter; /* CPUs. A meter for several shows the busiest */
};

static const struct bar_part cpu_meter_parts[CPU_BUSY_STATES] = {
	[CPU_USER] = { "user", ATTR_GOOD, TEXTURE_SOLID },
	[CPU_SYSTEM] = { "system", ATTR_FAULT, TEXTURE_SMALL },
	[CPU_STEAL] = { "steal", ATTR_MATCH, TEXTURE_CROSS }
};

static size_t count_of_type(const struct machine_usage *usage, size_t type)
{
	size_t count = 0;

	for (size_t i = 0; i < usage->cpu_count; i++)
		count += usage->cpus[i].core_type == type;
	return count;
}

static int lines_of_type(const struct machine_usage *usage, size_t type, size_t cpus_per_line)
{
	return (int)((count_of_type(usage, type) + cpus_per_line - 1) / cpus_per_line);
}

static int lines_needed(const struct machine_usage *usage, size_t cpus_per_line)
{
	int lines = 0;

	for (size_t type = 0; type < CORE_TYPES_MAX; type++)
		lines += lines_of_type(usage, type, cpus_per_line);
	return lines;
}

static struct cpu_meters cpu_meters_as_bars(const struct machine_usage *usage, int width, int lines)
{
	int room = width - METER_LABEL_WIDTH + 1;

	for (int across = 1; across * BAR_METER_MIN <= room; across++)
		if (lines_needed(usage, (size_t)across) <= lines)
			return (struct cpu_meters){ lines_needed(usage, (size_t)across),
						    MIN(room / across, BAR_METER_MAX),
						    (size_t)across, 1 };
	return (struct cpu_meters){ 0 };
}

static struct cpu_meters cpu_meters_compact(const struct machine_usage *usage, int width, int lines,
					    size_t per_meter)
{
	size_t groups = (size_t)MAX((width - METER_LABEL_WIDTH + 1) / (GROUP + 1), 1);
	int needed = lines_needed(usage, groups * GROUP * per_meter);

	/* Lines of equal length are easier to read. */
	while (groups > 1 && lines_needed(usage, (groups - 1) * GROUP * per_meter) == needed)
		groups--;
	return (struct cpu_meters){ needed <= lines ? needed : 0, 1, groups * GROUP, per_meter };
}

static int busy_percent(const struct cpu_usage *cpu)
{
	return cpu->percent[CPU_USER] + cpu->percent[CPU_SYSTEM] + cpu->percent[CPU_STEAL];
}

static void draw_bar(const struct cpu_usage *cpu, int width)
{
	double shares[CPU_BUSY_STATES];

	for (size_t state = 0; state < CPU_BUSY_STATES; state++)
		shares[state] = cpu->percent[state];
	paint_format(ATTR_DIM, "%*d ", NUMBER_WIDTH, cpu->number);
	bar_draw(cpu_meter_parts, shares, CPU_BUSY_STATES, width - BAR_EXTRA - (cpu->number > 999),
		 0);
	if (cpu->known)
		paint_format(ATTR_PLAIN, "%4d%% ", busy_percent(cpu));
	else
		paint_format(ATTR_DIM, "%5s ", "-");
}

/* It has the colour of its largest part. */
static void draw_compact(const struct cpu_usage *cpu)
{
	size_t largest = CPU_USER;

	for (size_t state = 0; state < CPU_BUSY_STATES; state++)
		largest = cpu->percent[state] > cpu->percent[largest] ? state : largest;
	paint_level(busy_percent(cpu) < 3 ? ATTR_DIM : cpu_meter_parts[largest].attributes,
		    cpu->known ? 1 + (busy_percent(cpu) * 6 + 50) / 100 : 0);
}

static void draw_label(const struct cpu_meters *meters, const char *core_type,
		       const struct cpu_usage *first, bool starts_type)
{
	char label[32] = "";

	if (meters->width == 1 && !(*core_type && starts_type))
		snprintf(label, sizeof(label), "CPU %d", first->number);
	else if (starts_type)
		snprintf(label, sizeof(label), "%s", *core_type ? core_type : "CPU");
	paint_field(ATTR_BOLD, label,
		    -METER_LABEL_WIDTH + (meters->width > 1 ? NUMBER_WIDTH - 1 : 0));
}

static void cpu_meters_draw_line(const struct cpu_meters *meters, const struct machine_usage *usage,
				 int line)
{
	size_t per_line = meters->per_line * meters->per_meter, type = 0;
	const struct cpu_usage *busiest = NULL;

	while (type + 1 < CORE_TYPES_MAX && line >= lines_of_type(usage, type, per_line))
		line -= lines_of_type(usage, type++, per_line);

	size_t first = (size_t)line * per_line, seen = 0;
	size_t end = MIN(first + per_line, count_of_type(usage, type));

	for (const struct cpu_usage *cpu = usage->cpus; seen < end; cpu++) {
		if (cpu->core_type != type || seen++ < first)
			continue;
		if (seen == first + 1)
			draw_label(meters, usage->core_labels[type], cpu, !line);
		if (!busiest || busy_percent(cpu) > busy_percent(busiest))
			busiest = cpu;
		if ((seen - first) % meters->per_meter && seen < end)
			continue;
		if (meters->width > 1)
			draw_bar(busiest, meters->width);
		else
			draw_compact(busiest);
		if (meters->width == 1 && (seen - first) % (GROUP * meters->per_meter) == 0)
			paint_spaces(ATTR_PLAIN, 1);
		busiest = NULL;
	}
}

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
	return all > 0 ? cell_of_number(100 * (double)usage->ticks[state] / all)
		       : cell_of_status(STATUS_PENDING);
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
	struct cell all = cell_of_number((double)usage->memory_bytes);
	struct cell used = cell_of_number(all.value - (double)usage->available_bytes);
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
	paint_cell(paint_attributes_of(&cell) | ATTR_BOLD, &cell, figure->style, -7);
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
