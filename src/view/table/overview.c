#include "pmtop/view/table/overview.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/statistics.h"
#include "pmtop/base/text.h"

#define FIGURES_MAX 256

/* A spike is further from the median than each of these. */
#define SPIKE_DEVIATIONS 6 /* median absolute deviations */
#define SPIKE_SHARE_OF_MEDIAN 0.25
#define SPIKE_SHARE_OF_WORST 0.1 /* of the distance to the worst value */

struct figure {
	char *name;
	struct time_series *series;
};

void overview_free(struct overview *self)
{
	for (size_t i = 0; i < self->count; i++) {
		free(self->figures[i].name);
		free(self->figures[i].series);
	}
	free(self->figures);
	columns_free(&self->columns);
	layout_unref(self->layout);
}

static struct time_series *find(const struct overview *self, const char *name)
{
	for (size_t i = 0; i < self->count; i++)
		if (text_equal(self->figures[i].name, name))
			return self->figures[i].series;
	return NULL;
}

void overview_get(const struct overview *self, const char *name, struct time_series *series)
{
	const struct time_series *found = find(self, name);

	*series = found ? *found : (struct time_series){ .first = self->first, .last = self->last };
	for (size_t part = 0; !found && part < OVERVIEW_PARTS; part++)
		series->values[part] = NAN;
}

static struct time_series *series_of(struct overview *self, const struct column *column)
{
	struct time_series *series = find(self, column->name);

	if (series || self->count == FIGURES_MAX)
		return series;
	series = xresize(NULL, 1, sizeof(*series));
	overview_get(self, column->name, series);
	series->low_is_worst = column->kind == COLUMN_METRIC &&
			       metric_high_is_good(&self->layout->set->metrics[column->index]);
	APPEND(self->figures, self->count, (struct figure){ xstrdup(column->name), series });
	return series;
}

static size_t part_at(const struct time_series *series, uint64_t position)
{
	return timespan_part_at(series->first, series->last, position, OVERVIEW_PARTS);
}

static bool is_worse(const struct time_series *series, double value, double than)
{
	return !isnan(value) &&
	       (isnan(than) || (series->low_is_worst ? value < than : value > than));
}

void overview_add(struct overview *self, const struct frame *frame)
{
	static const struct settings settings;
	struct row *total = row_copy(frame->total);

	if (frame->profile)
		total->cpu_ns = frame->profile->cpu_ns;
	if (frame->layout != self->layout) {
		columns_free(&self->columns);
		layout_unref(self->layout);
		self->layout = layout_ref(frame->layout);
		columns_build(&self->columns, self->layout, BY_PROCESS);
	}
	for (size_t i = 0; i < self->columns.count; i++) {
		const struct column *column = &self->columns.items[i];
		struct time_series *series =
			column_is_figure(column, frame->layout) ? series_of(self, column) : NULL;

		if (!series)
			continue;

		float value = (float)column_plotted(
			&(struct cell_source){ frame, &settings, column, total });
		size_t last = part_at(series, frame->position);
		size_t first = part_at(series, subtract_capped(frame->position, frame->span_ns));

		for (size_t part = MIN(first + 1, last); isfinite(value) && part <= last; part++) {
			if (is_worse(series, value, series->values[part])) {
				series->values[part] = value;
				series->positions[part] = frame->position;
			}
		}
	}
	row_unref(total);
}

static size_t worst_part(const struct time_series *series, size_t index, size_t count)
{
	size_t worst = index * OVERVIEW_PARTS / count;

	for (size_t part = worst; part < (index + 1) * OVERVIEW_PARTS / count; part++)
		worst = is_worse(series, series->values[part], series->values[worst]) ? part
										      : worst;
	return worst;
}

void time_series_plot(const struct time_series *series, double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[count - 1 - i] = series->values[worst_part(series, i, count)];
}

uint64_t time_series_worst_in(const struct time_series *series, size_t index, size_t count)
{
	return series->positions[worst_part(series, index, count)];
}

/* The value past which a part is in a spike. */
static double spike_limit(const struct time_series *series)
{
	double values[OVERVIEW_PARTS];
	size_t count = 0;

	for (size_t part = 0; part < OVERVIEW_PARTS; part++)
		if (!isnan(series->values[part]))
			values[count++] = series->values[part];
	if (!count)
		return 0;

	double deviation, median = statistics_median(values, count, &deviation);
	double worst = series->values[worst_part(series, 0, 1)];
	double distance = fmax(SPIKE_DEVIATIONS * deviation,
			       fmax(SPIKE_SHARE_OF_MEDIAN * fabs(median),
				    SPIKE_SHARE_OF_WORST * fabs(worst - median)));

	return series->low_is_worst ? median - distance : median + distance;
}

uint64_t time_series_find_spike(const struct time_series *series, uint64_t position, bool forward)
{
	double limit = spike_limit(series);
	uint64_t before = 0;

	for (size_t part = 0; part < OVERVIEW_PARTS; part++) {
		size_t peak = part;

		if (!is_worse(series, series->values[part], limit))
			continue;
		/* Only a value within the limit ends a spike, and a part without one does not. */
		for (; part < OVERVIEW_PARTS && (isnan(series->values[part]) ||
						 is_worse(series, series->values[part], limit));
		     part++)
			peak = is_worse(series, series->values[part], series->values[peak]) ? part
											    : peak;
		if (forward && series->positions[peak] > position)
			return series->positions[peak];
		if (series->positions[peak] < position)
			before = series->positions[peak];
	}
	return forward ? 0 : before;
}
