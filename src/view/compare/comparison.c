#include "pmtop/view/compare/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "pmtop/base/alloc.h"

void comparison_init(struct comparison *self, struct layout *layout, const char *const *commands,
		     size_t command_count, size_t runs)
{
	static const struct measure built_in[MEASURES_BUILT_IN] = {
		[MEASURE_DURATION] = { "duration_time", STYLE_RATE, true },
		[MEASURE_USER_TIME] = { "user_time", STYLE_RATE, true },
		[MEASURE_SYSTEM_TIME] = { "system_time", STYLE_RATE, true },
		[MEASURE_PEAK_RSS] = { "peak_rss_bytes", STYLE_BYTES, false },
	};

	*self = (struct comparison){ layout, commands, command_count, runs, .measures = NULL };
	columns_build(&self->columns, layout, BY_TREE);
	self->sources = xcalloc(MEASURES_BUILT_IN + self->columns.count, sizeof(struct column *));
	for (size_t i = 0; i < MEASURES_BUILT_IN; i++)
		APPEND(self->measures, self->measure_count, built_in[i]);
	for (size_t i = 0; i < self->columns.count; i++) {
		const struct column *column = &self->columns.items[i];

		if (column->kind == COLUMN_FIELD ||
		    (column->kind == COLUMN_METRIC &&
		     (column->hidden || layout->set->metrics[column->index].words)) ||
		    comparison_find(self, column->name) != NO_INDEX)
			continue;
		self->sources[self->measure_count] = column;
		APPEND(self->measures, self->measure_count, measure_of_column(layout, column));
	}
	self->series = xcalloc(command_count * self->measure_count, sizeof(*self->series));
	for (size_t i = 0; i < command_count * self->measure_count; i++)
		self->series[i].accuracy =
			(struct cell){ .status = STATUS_OK, .value = NAN, .coverage = 1 };
}

void comparison_free(struct comparison *self)
{
	for (size_t i = 0; i < self->command_count * self->measure_count; i++)
		free(self->series[i].values);
	free(self->series);
	free(self->sources);
	free(self->measures);
	columns_free(&self->columns);
}

static void add_cell(struct series *series, const struct cell *cell, const char *reason)
{
	struct cell *worst = &series->accuracy;

	if (isnan(cell->value))
		worst->status = cell->status;
	else
		APPEND(series->values, series->count, cell->value);
	worst->coverage = MIN(worst->coverage, cell->coverage);
	worst->estimate |= cell->estimate;
	worst->lower_bound |= cell->lower_bound;
	worst->upper_bound |= cell->upper_bound;
	worst->caveat = caveat_merge(worst->caveat, cell->caveat);
	series->reason = reason ? reason : series->reason;
}

static void add_column(struct series *series, const struct frame *frame,
		       const struct column *column)
{
	const struct layout *layout = frame->layout;
	struct cell cell = column->get(&(struct cell_source){ frame, NULL, column, frame->total });
	const char *reason = cell.status != STATUS_OK ? status_reason(cell.status)
			     : isnan(cell.value)
				     ? "its formula had no value, as when it divides by 0"
				     : NULL;

	if (!reason && cell.caveat)
		reason = caveat_reason(cell.caveat);
	if (column->kind == COLUMN_EVENT) {
		const struct layout_event *event = &layout->events[column->index];
		struct reading reading = frame_reading(frame, frame->total, event->slot);

		cell.value = isnan(cell.value) ? NAN : layout_value(event, reading.count);
		reason = reading_reason(layout, event->slot, &reading);
	} else if (layout->set->metrics[column->index].unsupported) {
		reason = layout->set->metrics[column->index].unsupported;
	}
	if (cell.status == STATUS_UNSEEN)
		reason = "it is read only from tasks that are running; count it with: pmtop -- "
			 "COMMAND";
	add_cell(series, &cell, reason);
}

void comparison_add(struct comparison *self, size_t command, const struct frame *summary,
		    const struct cell built_in[MEASURES_BUILT_IN])
{
	struct series *series = &self->series[command * self->measure_count];

	for (size_t i = 0; i < MEASURES_BUILT_IN; i++)
		add_cell(&series[i], &built_in[i],
			 built_in[i].caveat	   ? caveat_reason(built_in[i].caveat)
			 : built_in[i].upper_bound ? "an upper bound: the kernel's peak includes "
						     "pmtop's own memory, from before the exec"
						   : NULL);
	for (size_t i = MEASURES_BUILT_IN; i < self->measure_count; i++)
		add_column(&series[i], summary, self->sources[i]);
}

const struct series *comparison_series(const struct comparison *self, size_t command,
				       size_t measure)
{
	return &self->series[command * self->measure_count + measure];
}

size_t comparison_find(const struct comparison *self, const char *name)
{
	for (size_t i = 0; i < self->measure_count; i++)
		if (strcasecmp(self->measures[i].name, name) == 0)
			return i;
	return NO_INDEX;
}

bool comparison_statistics(const struct comparison *self, size_t command, size_t measure,
			   struct statistics *statistics)
{
	const struct series *series = comparison_series(self, command, measure);

	if (series->count < self->runs)
		return false;
	*statistics = statistics_of(series->values, series->count);
	return true;
}

static bool is_bound(const struct series *series)
{
	return series->accuracy.lower_bound || series->accuracy.upper_bound;
}

bool comparison_ratio(const struct comparison *self, size_t command, size_t measure,
		      struct ratio *ratio)
{
	struct statistics baseline, other;

	if (!comparison_statistics(self, 0, measure, &baseline) ||
	    !comparison_statistics(self, command, measure, &other) ||
	    is_bound(comparison_series(self, 0, measure)) ||
	    is_bound(comparison_series(self, command, measure)))
		return false;
	*ratio = statistics_compare(&baseline, &other);
	return true;
}

size_t comparison_outliers(const struct comparison *self, size_t command)
{
	const struct series *series = comparison_series(self, command, MEASURE_DURATION);

	/* Fewer runs say too little about their spread. */
	return series->count >= 5 ? statistics_outliers(series->values, series->count) : 0;
}
