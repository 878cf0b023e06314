#include "tui/widgets/timeline.h"

#include <math.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "tui/widgets/chart.h"
#include "tui/widgets/paint.h"

#define FIRST_LINE 1
#define LABEL_WIDTH 10
#define YEAR_FROM_WIDTH 100

/* The graph and its axis lie between the first time and the last. */
struct geometry {
	const struct timespan *span;
	char first[NUMBER_TEXT], last[NUMBER_TEXT]; /* the last has a date if the days differ */
	int left, width, height;		    /* of the graph */
};

static void drop_year(char *time)
{
	const char *dash = strchr(time, '-');

	if (dash)
		memmove(time, dash + 1, strlen(dash + 1) + 1);
}

static struct geometry measure(const struct tui *tui)
{
	const struct timespan *span = &tui->replay->span;
	struct geometry self = { .span = span };

	number_local_time(self.first, timespan_time_at(span, span->first), true);
	number_local_time(self.last, timespan_time_at(span, span->last), true);
	number_local_time(self.last, timespan_time_at(span, span->last),
			  strncmp(self.first, self.last, strcspn(self.first, " ")) != 0);
	if (paint_width() < YEAR_FROM_WIDTH) {
		drop_year(self.first);
		drop_year(self.last);
	}
	self.left = MAX(text_width(self.first) + 1, LABEL_WIDTH + CHART_AXIS_WIDTH);
	self.width = MAX(paint_width() - self.left - text_width(self.last) - 1, 2);
	self.height = paint_height() < 16	   ? 0
		      : tui->settings->fold_header ? 1
						   : MIN(MAX(paint_height() / 11, 2), 4);
	return self;
}

static int column_at(const struct geometry *self, uint64_t position)
{
	return (int)timespan_part_at(self->span->first, self->span->last, position,
				     (size_t)self->width);
}

/* The graph is of rates, even while the table has totals. */
static void draw_label(const struct tui *tui, const struct geometry *self,
		       const struct time_series *series, int line)
{
	const struct column *figure = tui_figure(tui);
	char text[sizeof(figure->label) + 4] = "";

	if (line == 0)
		snprintf(text, sizeof(text), "%s%s", figure->label,
			 frame_is_total(tui->table->frame) && figure->kind == COLUMN_EVENT ? "/s"
											   : "");
	else if (line == 1 && series->progress < 1)
		snprintf(text, sizeof(text), "read %.0f%%", floor(100 * series->progress));
	else if (line == 1)
		text_copy(text, sizeof(text), series->low_is_worst ? "lowest" : "highest");
	paint_field(line ? ATTR_DIM : ATTR_BOLD, text, CHART_AXIS_WIDTH - self->left);
}

static void draw_graph(const struct tui *tui, const struct geometry *self, int from, int to)
{
	const struct column *figure = tui_figure(tui);
	size_t count = (size_t)self->width;
	AUTO_FREE double *values = xcalloc(count, sizeof(*values));
	struct time_series series;

	tui->replay->series(tui->replay, figure->name, &series);
	time_series_plot(&series, values, count);

	struct chart chart =
		chart_make(values, count, self->height, figure, tui->table->frame->layout);

	chart.marked_from = count - 1 - (size_t)to;
	chart.marked_to = count - (size_t)from;
	for (int line = 0; line < self->height; line++) {
		paint_line(FIRST_LINE + line);
		draw_label(tui, self, &series, line);
		chart_draw_line(&chart, line);
	}
}

int timeline_draw(const struct tui *tui)
{
	struct geometry self = measure(tui);
	int at = column_at(&self, tui->latest->position);
	int start = tui->range.start ? column_at(&self, tui->range.start) : at;

	if (self.height)
		draw_graph(tui, &self, MIN(at, start), MAX(at, start));
	paint_line(FIRST_LINE + self.height);
	paint_field(ATTR_PLAIN, self.first, -self.left);
	for (int i = 0; i < self.width; i++) {
		bool marked = i >= MIN(at, start) && i <= MAX(at, start);

		paint_text(marked ? ATTR_MATCH : ATTR_DIM, i == at  ? paint_glyph("●", "O")
							   : marked ? paint_glyph("━", "=")
								    : paint_glyph("─", "-"));
	}
	paint_format(ATTR_PLAIN, " %s", self.last);
	return FIRST_LINE + self.height + 1;
}

static void pause_at(struct tui *tui, uint64_t position)
{
	tui->paused = true;
	tui_send_orders(tui);
	tui->replay->jump(tui->replay, position);
}

static void set_range(struct tui *tui, uint64_t start, uint64_t shown)
{
	if (start != tui->range.start) {
		table_free(tui->range.total.table);
		tui->range.total = (struct range_total){ 0 };
	}
	baseline_free(tui->baseline);
	tui->baseline = NULL;
	tui->range.start = start;
	tui->range.lead_ns = tui->latest->span_ns;
	pause_at(tui, shown);
}

void timeline_toggle_range(struct tui *tui, UNUSED int unused)
{
	set_range(tui, tui->range.start ? 0 : tui->latest->position, tui->latest->position);
	if (tui->range.start)
		tui_say(tui,
			"Adding up from here to wherever you step, jump or play to; r ends that.");
}

static uint64_t position_at(const struct geometry *self, int column)
{
	uint64_t length = subtract_capped(self->span->last, self->span->first);

	return column >= self->width - 1
		       ? self->span->last
		       : self->span->first + length / (uint64_t)self->width * (uint64_t)column;
}

/* A column can stand for many intervals, and a click goes to the one that it shows. */
static uint64_t shown_in(const struct tui *tui, const struct geometry *self, int column)
{
	struct time_series series;

	tui->replay->series(tui->replay, tui_figure(tui)->name, &series);

	uint64_t worst = time_series_worst_in(&series, (size_t)column, (size_t)self->width);

	return worst ? worst : position_at(self, column);
}

bool timeline_mouse(struct tui *tui, const struct input *input)
{
	if (!tui->replay || (input->key != K_CLICK && input->key != K_RELEASE))
		return false;

	struct geometry self = measure(tui);
	int column = MIN(MAX(input->column - self.left, 0), self.width - 1);
	int pressed = tui->range.pressed - 1;

	tui->range.pressed = 0;
	if (input->key == K_RELEASE) {
		if (pressed >= 0 && pressed != column)
			set_range(tui, position_at(&self, MIN(pressed, column)),
				  position_at(&self, MAX(pressed, column) + 1));
		return true;
	}
	if (input->line < FIRST_LINE || input->line > FIRST_LINE + self.height)
		return false;
	tui->range.pressed = column + 1;
	tui->replay->jump(tui->replay, input->line < FIRST_LINE + self.height
					       ? shown_in(tui, &self, column)
					       : position_at(&self, column));
	return true;
}

void timeline_go_to_spike(struct tui *tui, int key)
{
	const struct column *figure = tui_figure(tui);
	struct time_series series;

	tui->replay->series(tui->replay, figure->name, &series);

	uint64_t spike = time_series_find_spike(&series, tui->latest->position, key != '{');

	if (spike)
		pause_at(tui, spike);
	else
		tui_say(tui, "No %s of %s %s this%s; G graphs another figure.",
			series.low_is_worst ? "dip" : "spike", figure->label,
			key == '{' ? "before" : "after",
			series.progress < 1 ? " in what has been read so far" : "");
}

void timeline_follow_range(struct tui *tui)
{
	uint64_t start = tui->range.start, shown = tui->latest->position;
	struct range_total total =
		start && !tui->profile ? tui->replay->range_total(tui->replay, MIN(start, shown),
								  MAX(start, shown))
				       : (struct range_total){ 0 };

	if (total.table) {
		table_free(tui->range.total.table);
		tui->range.total = total;
	}
	if (total.table || tui_wants_total(tui) != frame_is_total(tui->table->frame))
		tui_present(tui, tui->latest);
}
