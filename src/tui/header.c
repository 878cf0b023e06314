#include "pmtop/tui/header.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/tui/paint.h"
#include "pmtop/view/caption.h"

#define TABS_LINE 1
#define SPARK_MAX 40

static void draw_status(const struct tui *tui)
{
	const struct frame *frame = tui->table->frame;
	char counts[CAPTION_MAX], time[NUMBER_TEXT], tail[64], load[32];
	double interval = tui->host->timeline ? round(to_seconds(frame->span_ns) * 100) / 100
					      : to_seconds(tui->settings->interval_ns);

	caption_counts(tui->table, counts);
	snprintf(load, sizeof(load), "load %.2f  ", frame->load);
	snprintf(tail, sizeof(tail), "  %s  %.*fs", caption_scope(frame->layout),
		 fmod(interval * 10 + 1e-6, 1) < 1e-3 ? 1 : 2, interval);
	paint_line(0);
	paint_text(ATTR_BOLD, "pmtop ");
	paint_format(ATTR_PLAIN, "%s  ", number_local_time(time, frame->time_ns, false));
	if (tui->paused) {
		paint_text(ATTR_REVERSE | ATTR_WARN, "PAUSED");
		paint_text(ATTR_PLAIN, "  ");
	}
	if (paint_column() + text_width(load) + text_width(counts) + text_width(tail) <=
	    paint_width())
		paint_text(ATTR_PLAIN, load);
	paint_text(frame->uncounted ? ATTR_WARN : ATTR_PLAIN, counts);
	paint_text(ATTR_PLAIN, tail);
}

static int format_tab(const struct tui *tui, size_t index, char *out, size_t size)
{
	const struct eventset *set = tui->host->sets->items[index];
	bool current = text_equal(set->name, tui->table->frame->layout->set->name);
	char number[24] = "";

	if (index < 9)
		snprintf(number, sizeof(number), "%zu ", index + 1);
	snprintf(out, size, "%s%s%s%s", current ? "[" : " ", number, set->name,
		 current ? "]" : " ");
	return text_width(out);
}

/* Returns the first tab to draw so that the current tab is visible. */
static size_t first_tab(const struct tui *tui)
{
	size_t first = (size_t)MAX(setlist_find(tui->host->sets, tui->settings->set), 0);
	char tab[128];
	int used = format_tab(tui, first, tab, sizeof(tab));

	while (first && (used += format_tab(tui, first - 1, tab, sizeof(tab))) <= paint_width())
		first--;
	return first;
}

static void draw_tabs(const struct tui *tui)
{
	char tab[128];

	paint_line(TABS_LINE);
	for (size_t i = first_tab(tui); i < tui->host->sets->count; i++) {
		format_tab(tui, i, tab, sizeof(tab));
		paint_text(*tab == '[' ? ATTR_BOLD | ATTR_ACCENT : ATTR_PLAIN, tab);
	}
}

int header_tab_at(const struct tui *tui, int line, int column)
{
	char tab[128];

	for (size_t i = first_tab(tui); line == TABS_LINE && i < tui->host->sets->count; i++) {
		column -= format_tab(tui, i, tab, sizeof(tab));
		if (column < 0)
			return (int)i;
	}
	return -1;
}

/* Its bar lies between the first time and the last, which have dates if the days differ. */
static int timeline_ends(const struct tui *tui, char first[NUMBER_TEXT], char last[NUMBER_TEXT],
			 int *left)
{
	const struct timespan *span = &tui->host->timeline->span;

	number_local_time(first, timespan_time_at(span, span->first), true);
	number_local_time(last, timespan_time_at(span, span->last), true);
	number_local_time(last, timespan_time_at(span, span->last),
			  strncmp(first, last, strcspn(first, " ")) != 0);
	*left = text_width(first) + 1;
	return MAX(paint_width() - *left - text_width(last) - 1, 2);
}

void header_draw_timeline(const struct tui *tui)
{
	const struct timespan *span = &tui->host->timeline->span;
	char first[NUMBER_TEXT], last[NUMBER_TEXT];
	int left, width = timeline_ends(tui, first, last, &left);
	double share = (double)subtract_capped(tui->table->frame->position, span->first) /
		       (double)MAX(subtract_capped(span->last, span->first), 1);
	int at = (int)(fmin(share, 1) * (width - 1));

	paint_line(TABS_LINE);
	paint_format(ATTR_PLAIN, "%s ", first);
	for (int i = 0; i < width; i++)
		paint_text(i <= at ? ATTR_ACCENT : ATTR_DIM, i == at  ? paint_glyph("●", "O")
							     : i < at ? paint_glyph("━", "=")
								      : paint_glyph("─", "-"));
	paint_format(ATTR_PLAIN, " %s", last);
}

uint64_t header_position_at(const struct tui *tui, int line, int column)
{
	char first[NUMBER_TEXT], last[NUMBER_TEXT];
	int left;

	if (!tui->host->timeline || line != TABS_LINE)
		return 0;

	const struct timespan *span = &tui->host->timeline->span;
	int width = timeline_ends(tui, first, last, &left);

	return span->first + subtract_capped(span->last, span->first) / (uint64_t)(width - 1) *
				     (uint64_t)MIN(MAX(column - left, 0), width - 1);
}

static const struct column *first_shown(const struct table *table, enum column_kind kind)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (table->columns.items[i].kind == kind && !table->columns.items[i].hidden)
			return &table->columns.items[i];
	return NULL;
}

static void draw_total(const struct table *table, const struct column *column)
{
	struct cell cell = table_cell(table, column, table->frame->total);
	char number[NUMBER_TEXT];

	paint_format(ATTR_PLAIN, "%s ", column->label);
	paint_text(paint_attributes_of(&cell) | ATTR_BOLD,
		   cell_format(&cell, column->style, number));
	paint_text(ATTR_PLAIN, "   ");
}

/*
 * The sparkline shows the last total on the line: the sort column, if that is an event or metric.
 */
static void draw_totals(const struct tui *tui)
{
	const struct table *table = tui->table;
	const struct column *event =
		table->sort->kind == COLUMN_EVENT ? table->sort : first_shown(table, COLUMN_EVENT);
	const struct column *metric = table->sort->kind == COLUMN_METRIC
					      ? table->sort
					      : first_shown(table, COLUMN_METRIC);
	const struct column *cpu = columns_find(&table->columns, "cpu");
	const struct column *last = table->sort == metric || (metric && !event) ? metric
				    : event					? event
										: cpu;
	struct frame *recent[SPARK_MAX];
	double values[SPARK_MAX];

	paint_line(2);
	draw_total(table, cpu);
	if (event && metric)
		draw_total(table, last == event ? metric : event);
	if (last != cpu)
		draw_total(table, last);

	size_t count = tui_recent(tui, recent,
				  (size_t)MIN(MAX(paint_width() - paint_column(), 0), SPARK_MAX));

	for (size_t i = 0; i < count; i++)
		values[i] = last->get(&(struct cell_source){ recent[i], tui->settings, last,
							     recent[i]->total })
				    .value;
	paint_sparkline(ATTR_ACCENT, values, count);
}

static void draw_pressure(const struct frame *frame)
{
	char number[NUMBER_TEXT];

	paint_text(ATTR_PLAIN, "Pressure:");
	for (enum resource i = 0; i < RESOURCE_COUNT; i++) {
		struct cell cell = cell_of_pressure(frame, &frame->pressure, i);

		paint_format(ATTR_PLAIN, "  %s ", resource_name(i));
		paint_format(ATTR_BOLD, "%s%%", cell_format(&cell, STYLE_PERCENT, number));
	}
	paint_text(ATTR_DIM, "  of the time, some task waited");
}

int header_draw(const struct tui *tui)
{
	char note[CAPTION_MAX];
	int line = 3;

	if (paint_height() < 8)
		return 0;
	draw_status(tui);
	draw_totals(tui);
	if (tui->host->timeline) {
		header_draw_timeline(tui);
		paint_line(line++);
		paint_format(ATTR_ACCENT, "Replay of set %s  %s",
			     tui->table->frame->layout->set->name, tui->host->timeline->machine);
	} else {
		draw_tabs(tui);
	}
	if (tui->table->frame->pressure.known) {
		paint_line(line++);
		draw_pressure(tui->table->frame);
	}
	caption_machine(tui->table->frame, note);
	line += paint_wrapped(ATTR_PLAIN, note, line, 2);
	for (size_t i = 0; line < paint_height() / 3 && caption_note(tui->table, i, note); i++)
		line += paint_wrapped(ATTR_WARN, note, line, 2);
	return MAX(line, 4);
}
