/*
 * Values over time, as sparklines and as charts with axes. The values are newest first, the newest
 * is drawn at the right, and NaN leaves a gap.
 */
#ifndef PMTOP_TUI_WIDGETS_CHART_H
#define PMTOP_TUI_WIDGETS_CHART_H

#include "pmtop/view/table/column.h"

void sparkline_draw(unsigned attributes, const double *values, size_t count, enum cell_style style);

#define CHART_AXIS_WIDTH 7 /* the columns to the left of the values */

/*
 * It is drawn a line at a time from the current column, so that it can stand beside other things.
 */
struct chart {
	const double *values;
	size_t count; /* one a column */
	int height;
	enum cell_style style;
	bool is_time;		       /* the values are nanoseconds */
	double bottom, top;	       /* of the scale */
	size_t marked_from, marked_to; /* these values stand out; the second is past the last */
};

/* The scale has round ends, so that it seldom changes. It always holds 0. */
struct chart chart_make(const double *values, size_t count, int height, const struct column *column,
			const struct layout *layout);

/* Line 0 is the top one. */
void chart_draw_line(const struct chart *chart, int line);

/* The line below the values, which cover that much time. */
void chart_draw_time_axis(const struct chart *chart, uint64_t span_ns);

/* Such as 45s, 2m30s or 1h05m. */
const char *chart_format_span(uint64_t span_ns, char out[NUMBER_TEXT]);

#endif
