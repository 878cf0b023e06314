#include "pmtop/view/difference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/view/function_list.h"

/* A measure's column on each side. */
struct pair {
	const struct column *of[SIDE_COUNT];
};

static bool is_compared(const struct column *column)
{
	if (column->kind == COLUMN_FIELD)
		return column->field->type == FIELD_CPU_SECONDS || text_equal(column->name, "rss");
	return !column->hidden;
}

/* Two columns compare only if both counted the same modes (user, kernel). */
static bool count_the_same(const struct layout *const layouts[SIDE_COUNT], struct pair pair)
{
	const struct column *a = pair.of[BEFORE], *b = pair.of[AFTER];

	if (!b || a->kind != b->kind)
		return false;
	if (a->kind == COLUMN_METRIC)
		return !layouts[BEFORE]->set->metrics[a->index].words &&
		       layouts[BEFORE]->user_only == layouts[AFTER]->user_only;
	return a->kind != COLUMN_EVENT ||
	       layouts[BEFORE]->events[a->index].scope == layouts[AFTER]->events[b->index].scope;
}

static void list_unpaired(struct difference *self, const struct columns *const columns[SIDE_COUNT])
{
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < columns[side]->count; i++) {
			const struct column *column = &columns[side]->items[i];
			bool listed =
				!is_compared(column) || column->style == STYLE_TEXT ||
				(side == AFTER && columns_find(columns[BEFORE], column->name));

			for (size_t m = 0; m < self->measure_count; m++)
				listed |= text_equal(self->measures[m].name, column->name);
			if (!listed)
				text_append_item(self->left_out, sizeof(self->left_out),
						 column->name);
		}
	}
}

static bool is_by_cpu_time(const char *sort)
{
	return !sort || strcasecmp(sort, "cpu") == 0;
}

/* Fills in the measures. The caller frees the result, which is NULL on failure. */
static struct pair *pair_columns(struct difference *self,
				 const struct layout *const layouts[SIDE_COUNT],
				 const struct columns *const columns[SIDE_COUNT], const char *sort,
				 struct error *error)
{
	struct pair *pairs = NULL;
	size_t count = 0;
	char known[512] = "";

	for (int first = 1; first >= 0; first--) {
		for (size_t i = 0; i < columns[BEFORE]->count; i++) {
			const struct column *column = &columns[BEFORE]->items[i];
			struct pair pair = { { column,
					       columns_find(columns[AFTER], column->name) } };

			if ((strcasecmp(column->name, sort) == 0) != first ||
			    !(first || is_compared(column)) || column->style == STYLE_TEXT ||
			    !count_the_same(layouts, pair))
				continue;
			APPEND(pairs, count, pair);
			APPEND(self->measures, self->measure_count,
			       measure_of_column(layouts[BEFORE], column));
			text_append_item(known, sizeof(known), column->name);
		}
	}
	list_unpaired(self, columns);
	if (count && strcasecmp(self->measures[0].name, sort) == 0)
		return pairs;
	free(pairs);
	error_usage(error, "the recordings did not both count %.100s, in the same modes; %s%s",
		    sort, count ? "--sort by one of " : "record both with the same flags", known);
	return NULL;
}

static struct cell *add_line(struct difference *self, enum side side, const char *name,
			     const char *object)
{
	struct difference_line line = { .name = xstrdup(name), .object = object };

	line.cells[side] = xcalloc(self->measure_count, sizeof(struct cell));
	APPEND(self->lines, self->count, line);
	return line.cells[side];
}

static int compare_names(const void *left, const void *right)
{
	const struct difference_line *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order || !a->object ? order : strcmp(a->object, b->object);
}

static int compare_changes(const void *left, const void *right)
{
	const struct difference_line *a = left, *b = right;
	double x = isnan(a->change) ? -1 : fabs(a->change),
	       y = isnan(b->change) ? -1 : fabs(b->change);

	return x != y ? COMPARE(y, x) : compare_names(a, b);
}

static void set_change(struct difference_line *line)
{
	line->change = (line->cells[AFTER] ? line->cells[AFTER]->value : 0) -
		       (line->cells[BEFORE] ? line->cells[BEFORE]->value : 0);
}

/* So far each line has one side. */
static void match_lines(struct difference *self)
{
	size_t count = 0;

	sort_array(self->lines, self->count, sizeof(*self->lines), compare_names);
	for (size_t i = 0; i < self->count; i++) {
		struct difference_line *line = &self->lines[i],
				       *last = count ? &self->lines[count - 1] : NULL;
		enum side side = line->cells[BEFORE] ? BEFORE : AFTER;

		if (last && !last->cells[side] && compare_names(last, line) == 0) {
			last->cells[side] = line->cells[side];
			free(line->name);
		} else {
			self->lines[count++] = *line;
		}
	}
	self->count = count;
	for (size_t i = 0; i < count; i++)
		set_change(&self->lines[i]);
	set_change(&self->all);
	sort_array(self->lines, count, sizeof(*self->lines), compare_changes);
}

static double scale_of(const struct difference *self, enum side side)
{
	return self->per_second ? 1 / to_seconds(MAX(self->span_ns[side], 1)) : 1;
}

static void fill_row(const struct difference *self, struct cell *cells, const struct table *table,
		     const struct row *row, const struct pair *pairs, enum side side)
{
	for (size_t i = 0; i < self->measure_count; i++) {
		const struct column *column = pairs[i].of[side];

		cells[i] = table_cell(table, column, row);
		cells[i].text = NULL;
		if (column->kind == COLUMN_EVENT ||
		    (column->field && column->field->type == FIELD_CPU_SECONDS))
			cells[i].value *= scale_of(self, side);
		/* A task that has exited has no memory to read. */
		if (column->style == STYLE_BYTES && cells[i].value == 0)
			cells[i].value = NAN;
	}
}

bool difference_of_tables(struct difference *self, struct table *const tables[SIDE_COUNT],
			  bool per_second, const char *sort, struct error *error)
{
	enum row_by by = tables[BEFORE]->settings.by;

	*self = (struct difference){ .key = row_by_kinds[by].name, .per_second = per_second };

	struct pair *pairs = pair_columns(
		self,
		(const struct layout *[]){ tables[BEFORE]->frame->layout,
					   tables[AFTER]->frame->layout },
		(const struct columns *[]){ &tables[BEFORE]->columns, &tables[AFTER]->columns },
		is_by_cpu_time(sort) ? "cpu_seconds" : sort, error);

	if (!pairs)
		return false;
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		const struct table *table = tables[side];

		self->span_ns[side] = table->frame->span_ns;
		self->all.cells[side] = xcalloc(self->measure_count, sizeof(struct cell));
		fill_row(self, self->all.cells[side], table, table->frame->total, pairs, side);
		for (const struct line *line = table->lines; line < table->lines + table->count;
		     line++)
			if (line->row->kind != ROW_IDLE)
				fill_row(self,
					 add_line(self, side, aggregate_key(line->row, by), NULL),
					 table, line->row, pairs, side);
	}
	free(pairs);
	match_lines(self);
	return true;
}

/* An event's value is what its samples stand for. A share would hide that the whole has changed. */
static void fill_function(const struct difference *self, struct cell *cells,
			  const struct profile *profile, const struct profile_count *counts,
			  const struct pair *pairs, enum side side)
{
	for (size_t i = 0; i < self->measure_count; i++) {
		const struct column *column = pairs[i].of[side];

		cells[i] = function_list_cell_of(profile, column, counts);
		cells[i].text = NULL;
		cells[i].estimate = true;
		if (column->kind == COLUMN_EVENT && !isnan(cells[i].value))
			cells[i].value =
				scale_of(self, side) *
				(double)counts[profile->layout->events[column->index].slot].weight;
	}
}

/* One that only called others has none. */
static bool has_samples(const struct profile *profile, const struct profile_function *function)
{
	for (size_t slot = 0; slot < profile->layout->slot_count; slot++)
		if (function->counts[slot].samples)
			return true;
	return false;
}

bool difference_of_profiles(struct difference *self, struct profile *const profiles[SIDE_COUNT],
			    bool per_second, const char *sort, struct error *error)
{
	const struct profile *first = profiles[BEFORE];
	struct columns columns[SIDE_COUNT];

	*self = (struct difference){ .key = "function", .per_second = per_second };
	if (first->detail.off_cpu != profiles[AFTER]->detail.off_cpu)
		return error_usage(error, "only one of the profiles is of off-CPU time; record "
					  "both with the same flags");
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		struct profile flat = *profiles[side];

		flat.detail.stacks = false;
		function_list_columns(&flat, flat.lead, &columns[side], false);
	}

	struct pair *pairs = pair_columns(
		self, (const struct layout *[]){ first->layout, profiles[AFTER]->layout },
		(const struct columns *[]){ &columns[BEFORE], &columns[AFTER] },
		is_by_cpu_time(sort) ? first->layout->set->events[first->lead].name : sort, error);
	bool paired = pairs;

	for (size_t i = 0; paired && i < self->measure_count; i++) {
		self->measures[i].is_time |= first->detail.off_cpu;
		if (pairs[i].of[BEFORE]->kind == COLUMN_EVENT)
			self->measures[i].style = STYLE_RATE;
	}
	for (enum side side = BEFORE; paired && side < SIDE_COUNT; side++) {
		const struct profile *profile = profiles[side];

		self->span_ns[side] = profile->span_ns;
		self->all.cells[side] = xcalloc(self->measure_count, sizeof(struct cell));
		fill_function(self, self->all.cells[side], profile, profile->totals, pairs, side);
		for (const struct profile_function *function = profile->functions;
		     function < profile->functions + profile->count; function++)
			if (has_samples(profile, function))
				fill_function(
					self,
					add_line(self, side, function->symbol, function->object),
					profile, function->counts, pairs, side);
	}
	if (paired)
		match_lines(self);
	free(pairs);
	columns_free(&columns[BEFORE]);
	columns_free(&columns[AFTER]);
	return paired;
}

static void free_line(struct difference_line *line)
{
	free(line->name);
	free(line->cells[BEFORE]);
	free(line->cells[AFTER]);
}

void difference_free(struct difference *self)
{
	for (size_t i = 0; i < self->count; i++)
		free_line(&self->lines[i]);
	free_line(&self->all);
	free(self->lines);
	free(self->measures);
}
