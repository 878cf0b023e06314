#include "tui/widgets/chart.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/events/generic.h"
#include "tui/widgets/paint.h"

/* Without this, a task at 0.1% of a CPU would look as busy as any. */
#define SPARKLINE_PERCENT_MIN 10

void sparkline_draw(unsigned attributes, const double *values, size_t count, enum cell_style style)
{
	double top = style == STYLE_PERCENT ? SPARKLINE_PERCENT_MIN : 0;

	for (size_t i = 0; i < count; i++)
		top = fmax(top, values[i]);
	while (count--) {
		double value = values[count];

		paint_level(value > 0 || attributes & ATTR_REVERSE ? attributes : ATTR_DIM,
			    !isfinite(value) ? 0
			    : value > 0	     ? 1 + (int)lround(value / top * 6)
					     : 1);
	}
}

/* Rounds up with a little tolerance, so that a CPU% of 100.2 keeps a scale of 100. */
static double round_up(double value, enum cell_style style)
{
	static const double steps[] = { 1, 1.5, 2, 3, 4, 5, 6, 8, 10 };

	if (value <= 0)
		return 0;
	value /= 1.005;

	double unit = style == STYLE_BYTES ? pow(1024, floor(log2(value) / 10)) : 1;
	double power = unit * pow(10, floor(log10(value / unit)));
	size_t step = 0;

	while (step + 1 < ARRAY_SIZE(steps) && steps[step] * power < value)
		step++;
	return steps[step] * power;
}

struct chart chart_make(const double *values, size_t count, int height, const struct column *column,
			const struct layout *layout)
{
	struct chart chart = { values, count, height, column->style,
			       .is_time =
				       column->kind == COLUMN_EVENT &&
				       generic_is_time(layout->set->events[column->index].spec) };

	for (size_t i = 0; i < count; i++) {
		chart.top = isfinite(values[i]) ? fmax(chart.top, values[i]) : chart.top;
		chart.bottom = isfinite(values[i]) ? fmin(chart.bottom, values[i]) : chart.bottom;
	}
	chart.bottom = -round_up(-chart.bottom, chart.style);
	chart.top = chart.top > 0 || chart.bottom < 0 ? round_up(chart.top, chart.style) : 1;
	return chart;
}

/* A round number needs no zeros at the end of its decimals. */
static const char *format_tick(const struct chart *chart, double value, char out[NUMBER_TEXT])
{
	struct cell cell = cell_of_number(value);
	char text[NUMBER_TEXT];

	if (value == 0)
		return "0";
	if (chart->is_time)
		cell_time(&cell, text);
	else
		cell_format(&cell, chart->style == STYLE_BYTES ? STYLE_BYTES : STYLE_RATE, text);

	size_t digits = strspn(text, "-0123456789."), kept = digits;

	while (memchr(text, '.', kept) && strchr("0.", text[kept - 1]))
		kept--;
	snprintf(out, NUMBER_TEXT, "%.*s%s%s", (int)kept, text,
		 text + digits + (text[digits] == ' '), chart->style == STYLE_PERCENT ? "%" : "");
	return out;
}

static void draw_value_axis(const struct chart *chart, int line)
{
	bool labelled = line == 0 || line == chart->height - 1;
	char text[NUMBER_TEXT];

	paint_field(ATTR_DIM,
		    labelled ? format_tick(chart, line ? chart->bottom : chart->top, text) : "",
		    CHART_AXIS_WIDTH - 1);
	paint_text(ATTR_DIM, labelled ? paint_glyph("┤", "+") : paint_glyph("│", "|"));
}

void chart_draw_line(const struct chart *chart, int line)
{
	int below = 8 * (chart->height - 1 - line);

	draw_value_axis(chart, line);
	for (size_t i = chart->count; i--;) {
		double value = chart->values[i];
		double share = (value - chart->bottom) / (chart->top - chart->bottom);
		bool marked = i >= chart->marked_from && i < chart->marked_to;

		if (!isfinite(share) && !below) {
			paint_text(ATTR_DIM, paint_glyph("·", " "));
			continue;
		}
		/* The bottom of the scale is a dim line, so that it differs from no value. */
		paint_level(marked		 ? ATTR_MATCH
			    : share > 0 || below ? ATTR_ACCENT
						 : ATTR_DIM,
			    isfinite(share) ? MAX((int)lround(share * 8 * chart->height), 1) - below
					    : 0);
	}
}

const char *chart_format_span(uint64_t span_ns, char out[NUMBER_TEXT])
{
	uint64_t seconds = (span_ns + NS_PER_S / 2) / NS_PER_S;

	if (seconds < 120)
		snprintf(out, NUMBER_TEXT, "%" PRIu64 "s", seconds);
	else if (seconds < 3600)
		snprintf(out, NUMBER_TEXT, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60,
			 seconds % 60);
	else
		snprintf(out, NUMBER_TEXT, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600,
			 seconds / 60 % 60);
	return out;
}

void chart_draw_time_axis(const struct chart *chart, uint64_t span_ns)
{
	int end = paint_column() + CHART_AXIS_WIDTH + (int)chart->count;
	char span[NUMBER_TEXT];

	paint_spaces(ATTR_PLAIN, CHART_AXIS_WIDTH - 1);
	paint_format(ATTR_DIM, "%s-%s ", paint_glyph("└", "+"), chart_format_span(span_ns, span));
	for (int left = end - paint_column() - 2; left > 0; left--)
		paint_text(ATTR_DIM, paint_glyph("─", "-"));
	paint_text(ATTR_DIM, " 0");
}
