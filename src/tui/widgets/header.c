#include "tui/widgets/header.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/view/table/caption.h"
#include "pmtop/view/table/trends.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/machine_panel.h"
#include "tui/widgets/paint.h"
#include "tui/widgets/timeline.h"

#define TABS_LINE 1
#define SPARK_MAX 40
#define HEIGHT_MIN 8
#define IN_FULL_NS (8 * NS_PER_S) /* for a notice */

static void draw_status(const struct tui *tui)
{
	const struct frame *frame = tui_interval(tui);
	char counts[CAPTION_MAX], time[NUMBER_TEXT], tail[64], load[32];
	double interval = tui->replay ? round(to_seconds(frame->span_ns) * 100) / 100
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
	paint_text(tui->table->frame->uncounted ? ATTR_WARN : ATTR_PLAIN, counts);
	paint_text(ATTR_PLAIN, tail);
}

static bool is_current(const struct tui *tui, const struct eventset *set)
{
	return text_equal(set->name, tui->table->frame->layout->set->name);
}

static int format_tab(const struct tui *tui, size_t index, char *out, size_t size)
{
	struct eventset *set = tui->backend->sets->items[index];
	const char *ends = is_current(tui, set)				  ? "[]"
			   : !paint_can_dim() && !tui_can_count(tui, set) ? "()"
									  : "  ";
	char number[24] = "";

	if (index < 9)
		snprintf(number, sizeof(number), "%zu ", index + 1);
	snprintf(out, size, "%c%s%s%c", ends[0], number, set->name, ends[1]);
	return text_width(out);
}

/* Returns the first tab to draw so that the current tab is visible. */
static size_t first_tab(const struct tui *tui)
{
	size_t first = (size_t)MAX(setlist_find(tui->backend->sets, tui->settings->set), 0);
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
	for (size_t i = first_tab(tui); i < tui->backend->sets->count; i++) {
		struct eventset *set = tui->backend->sets->items[i];

		if (paint_column() + format_tab(tui, i, tab, sizeof(tab)) > paint_width() &&
		    !is_current(tui, set)) {
			paint_text(ATTR_DIM, paint_glyph(" …", " >"));
			break;
		}
		paint_text(is_current(tui, set)	     ? ATTR_BOLD | ATTR_ACCENT
			   : tui_can_count(tui, set) ? ATTR_PLAIN
						     : ATTR_DIM,
			   tab);
	}
}

bool header_mouse(struct tui *tui, const struct input *input)
{
	int column = input->column;
	char tab[128];

	if (paint_height() < HEIGHT_MIN)
		return false;
	if (tui->replay)
		return timeline_mouse(tui, input);
	if (input->key != K_CLICK || input->line != TABS_LINE)
		return false;
	for (size_t i = first_tab(tui); column >= 0 && i < tui->backend->sets->count; i++) {
		column -= format_tab(tui, i, tab, sizeof(tab));
		if (column < 0)
			tui_choose_set(tui, i);
	}
	return true;
}

static void draw_total(const struct table *table, const struct column *column)
{
	struct cell cell = table_cell(table, column, table->frame->total);

	paint_format(ATTR_PLAIN, "%s ", column->label);
	paint_cell(paint_attributes_of(&cell) | ATTR_BOLD, &cell, column->style, -8);
}

/* In place of the machine's panel. */
static void draw_totals(const struct tui *tui)
{
	const struct table *table = tui->table;
	const struct column *cpu = columns_find(&table->columns, "cpu"), *figure = tui_figure(tui);
	double values[SPARK_MAX];
	char span[NUMBER_TEXT];

	draw_total(table, cpu);
	if (figure != cpu)
		draw_total(table, figure);

	int room = paint_width() - paint_column() - (int)strlen(" last 10m00s");
	size_t count = (size_t)MIN(room, SPARK_MAX);

	if (room <= 0 || tui->replay)
		return;
	trend_of_total(table, tui->history, figure, values, count);
	sparkline_draw(ATTR_ACCENT, values, count, figure->style);
	paint_format(ATTR_DIM, " last %s",
		     chart_format_span(trend_span_ns(table, tui->history, count), span));
}

static void draw_replay_title(const struct tui *tui)
{
	const struct range_total *total = &tui->range.total;
	const struct frame *frame = tui->table->frame;
	char from[NUMBER_TEXT], to[NUMBER_TEXT];

	if (!frame_is_total(frame)) {
		paint_format(ATTR_ACCENT, "Replay of set %s  %s", frame->layout->set->name,
			     tui->replay->machine);
		return;
	}
	paint_format(ATTR_BOLD | ATTR_MATCH, "Total of set %s from %s to %s",
		     frame->layout->set->name, number_local_time(from, total->start_ns, false),
		     number_local_time(to, frame->time_ns, false));
	paint_text(ATTR_WARN, total->set_changed ? ", where the set changes"
			      : total->finished	 ? ""
						 : ", and still adding up");
}

static int first_words(const char *note)
{
	return (int)strcspn(note, ":;");
}

static bool is_new(struct notices *self, const char *note, uint64_t now_ns)
{
	struct notice notice = { .first_ns = now_ns };
	size_t length = 0, i = 0;

	for (int at = 0; at < first_words(note) && length + 1 < sizeof(notice.key); at++)
		if (!isdigit((unsigned char)note[at]))
			notice.key[length++] = note[at];
	while (i < self->count && !text_equal(self->seen[i].key, notice.key))
		i++;
	if (i == ARRAY_SIZE(self->seen))
		return false;
	if (i == self->count)
		self->seen[self->count++] = notice;
	/* Once it has shrunk, going back in time doesn't bring it back. */
	if (now_ns >= self->seen[i].first_ns + IN_FULL_NS ||
	    now_ns + IN_FULL_NS <= self->seen[i].first_ns)
		self->seen[i].first_ns = 0;
	return self->seen[i].first_ns;
}

/*
 * The notes about the whole machine. Each is shown in full for a while, and from then on only by
 * its first words. It always takes `line`, and returns the first free one.
 */
static int draw_notices(struct notices *self, const struct table *table, int line)
{
	char note[CAPTION_MAX], shrunk[CAPTION_MAX] = "";
	int first = line;

	for (size_t i = 0; caption_note(table, i, note); i++) {
		if (is_new(self, note, table->frame->time_ns) && line - first < paint_height() / 6)
			line += paint_wrapped(ATTR_WARN, note, line, 2);
		else
			text_append(shrunk, sizeof(shrunk), "%s%.*s", *shrunk ? "; " : "",
				    first_words(note), note);
	}
	if (*shrunk) {
		paint_line(line++);
		paint_text(ATTR_BOLD | ATTR_WARN, "! ");
		paint_text(ATTR_DIM, shrunk);
	}
	return MAX(line, first + 1);
}

int header_draw(struct tui *tui, bool folded)
{
	const struct frame *frame = tui->table->frame;
	char note[CAPTION_MAX];
	int line = TABS_LINE + 1;

	if (paint_height() < HEIGHT_MIN)
		return 0;
	draw_status(tui);
	if (tui->replay) {
		line = timeline_draw(tui);
		paint_line(line++);
		draw_replay_title(tui);
	} else {
		draw_tabs(tui);
	}
	if (folded || tui->settings->fold_header || !machine_panel_fits(tui)) {
		paint_line(line++);
		draw_totals(tui);
		paint_line(frame->pressure.known ? line++ : -1);
		machine_panel_draw_pressure(frame, &frame->pressure);
	} else {
		line = machine_panel_draw(tui, line);
	}
	caption_machine(frame, note);
	line += paint_wrapped(ATTR_PLAIN, note, line, 2);
	return draw_notices(&tui->notices, tui->table, line);
}
