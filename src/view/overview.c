#include "pmtop/view/overview.h"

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
	struct course *course;
};

struct overview {
	uint64_t first, last;
	struct figure *figures;
	size_t count;
	struct layout *layout; /* of the last frame */
	struct columns columns;
};

struct overview *overview_new(const struct timespan *span)
{
	return xmemdup(&(struct overview){ .first = span->first, .last = span->last },
		       sizeof(struct overview));
}

void overview_free(struct overview *self)
{
	for (size_t i = 0; i < self->count; i++) {
		free(self->figures[i].name);
		free(self->figures[i].course);
	}
	free(self->figures);
	columns_free(&self->columns);
	layout_unref(self->layout);
	free(self);
}

static struct course *find(const struct overview *self, const char *name)
{
	for (size_t i = 0; i < self->count; i++)
		if (text_equal(self->figures[i].name, name))
			return self->figures[i].course;
	return NULL;
}

void overview_get(const struct overview *self, const char *name, struct course *course)
{
	const struct course *found = find(self, name);

	*course = found ? *found : (struct course){ .first = self->first, .last = self->last };
	for (size_t part = 0; !found && part < OVERVIEW_PARTS; part++)
		course->values[part] = NAN;
}

static struct course *course_of(struct overview *self, const struct column *column)
{
	struct course *course = find(self, column->name);

	if (course || self->count == FIGURES_MAX)
		return course;
	course = xresize(NULL, 1, sizeof(*course));
	overview_get(self, column->name, course);
	course->low_is_worst = column->kind == COLUMN_METRIC &&
			       metric_high_is_good(&self->layout->set->metrics[column->index]);
	APPEND(self->figures, self->count, (struct figure){ xstrdup(column->name), course });
	return course;
}

static size_t part_at(const struct course *course, uint64_t position)
{
	return timespan_part_at(course->first, course->last, position, OVERVIEW_PARTS);
}

static bool is_worse(const struct course *course, double value, double than)
{
	return !isnan(value) &&
	       (isnan(than) || (course->low_is_worst ? value < than : value > than));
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
		struct course *course =
			column_is_figure(column, frame->layout) ? course_of(self, column) : NULL;

		if (!course)
			continue;

		float value = (float)column_plotted(
			&(struct cell_source){ frame, &settings, column, total });
		size_t last = part_at(course, frame->position);
		size_t first = part_at(course, subtract_capped(frame->position, frame->span_ns));

		for (size_t part = MIN(first + 1, last); isfinite(value) && part <= last; part++) {
			if (is_worse(course, value, course->values[part])) {
				course->values[part] = value;
				course->positions[part] = frame->position;
			}
		}
	}
	row_unref(total);
}

static size_t worst_part(const struct course *course, size_t index, size_t count)
{
	size_t worst = index * OVERVIEW_PARTS / count;

	for (size_t part = worst; part < (index + 1) * OVERVIEW_PARTS / count; part++)
		worst = is_worse(course, course->values[part], course->values[worst]) ? part
										      : worst;
	return worst;
}

void course_plot(const struct course *course, double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[count - 1 - i] = course->values[worst_part(course, i, count)];
}

uint64_t course_worst_in(const struct course *course, size_t index, size_t count)
{
	return course->positions[worst_part(course, index, count)];
}

/* The value past which a part is in a spike. */
static double spike_limit(const struct course *course)
{
	double values[OVERVIEW_PARTS];
	size_t count = 0;

	for (size_t part = 0; part < OVERVIEW_PARTS; part++)
		if (!isnan(course->values[part]))
			values[count++] = course->values[part];
	if (!count)
		return 0;

	double deviation, median = statistics_median(values, count, &deviation);
	double worst = course->values[worst_part(course, 0, 1)];
	double distance = fmax(SPIKE_DEVIATIONS * deviation,
			       fmax(SPIKE_SHARE_OF_MEDIAN * fabs(median),
				    SPIKE_SHARE_OF_WORST * fabs(worst - median)));

	return course->low_is_worst ? median - distance : median + distance;
}

uint64_t course_find_spike(const struct course *course, uint64_t position, bool forward)
{
	double limit = spike_limit(course);
	uint64_t before = 0;

	for (size_t part = 0; part < OVERVIEW_PARTS; part++) {
		size_t peak = part;

		if (!is_worse(course, course->values[part], limit))
			continue;
		/* Only a value within the limit ends a spike, and a part without one does not. */
		for (; part < OVERVIEW_PARTS && (isnan(course->values[part]) ||
						 is_worse(course, course->values[part], limit));
		     part++)
			peak = is_worse(course, course->values[part], course->values[peak]) ? part
											    : peak;
		if (forward && course->positions[peak] > position)
			return course->positions[peak];
		if (course->positions[peak] < position)
			before = course->positions[peak];
	}
	return forward ? 0 : before;
}
