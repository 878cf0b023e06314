#include "pmtop/view/compare/difference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/view/profile/function_list.h"
#include "view/compare/function_match.h"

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

static bool is_by_cpu_time(const char *sort)
{
	return !sort || strcasecmp(sort, "cpu") == 0;
}

static void leave_out(struct difference *self, const struct column *column, enum unlike why)
{
	APPEND(self->left_out, self->left_out_count, (struct left_out){ column->name, why });
}

static bool refuse_sort(const struct difference *self, const char *sort, struct error *error)
{
	enum unlike why = UNLIKE_ABSENT;
	char known[512] = "";

	for (size_t i = 0; i < self->left_out_count; i++)
		if (strcasecmp(self->left_out[i].name, sort) == 0)
			why = self->left_out[i].why;
	for (size_t i = 0; i < self->measure_count; i++)
		text_append_item(known, sizeof(known), self->measures[i].name);
	return error_usage(error, "%.100s can't be compared, as the recordings %s; %s%s", sort,
			   like_measure_reason(why),
			   *known ? "--sort by one of " : "record both with the same flags", known);
}

struct pairing {
	struct counted_with with[SIDE_COUNT];
	const struct columns *columns[SIDE_COUNT];
	const char *sort;
	bool shows_sort_anyway; /* if only its modes differ. Then nothing gets a ratio */
};

static enum unlike judge(struct difference *self, const struct pairing *pairing, struct pair pair,
			 bool is_sort)
{
	enum unlike why = like_measure(pairing->with, pair.of[BEFORE], pair.of[AFTER]);

	if (why != UNLIKE_MODES || !is_sort || !pairing->shows_sort_anyway)
		return why;
	snprintf(self->unlike, sizeof(self->unlike),
		 "the recordings %s; record both with the same flags, as the same user",
		 like_measure_reason(why));
	return ALIKE;
}

/* Fills in the measures. The caller frees the result, which is NULL on failure. */
static struct pair *pair_columns(struct difference *self, const struct pairing *pairing,
				 struct error *error)
{
	const struct columns *before = pairing->columns[BEFORE], *after = pairing->columns[AFTER];
	struct pair *pairs = NULL;
	size_t count = 0;

	for (int first = 1; first >= 0; first--) {
		for (size_t i = 0; i < before->count; i++) {
			const struct column *column = &before->items[i];
			struct pair pair = { { column, columns_find(after, column->name) } };

			if ((strcasecmp(column->name, pairing->sort) == 0) != first ||
			    !(first || is_compared(column)) || column->style == STYLE_TEXT)
				continue;

			enum unlike why = judge(self, pairing, pair, first);

			if (why) {
				leave_out(self, column, why);
				continue;
			}
			APPEND(pairs, count, pair);
			APPEND(self->measures, self->measure_count,
			       measure_of_column(pairing->with[BEFORE].layout, column));
		}
	}
	for (const struct column *column = after->items; column != after->items + after->count;
	     column++)
		if (is_compared(column) && column->style != STYLE_TEXT &&
		    !columns_find(before, column->name))
			leave_out(self, column, UNLIKE_ABSENT);
	if (count && strcasecmp(self->measures[0].name, pairing->sort) == 0)
		return pairs;
	free(pairs);
	refuse_sort(self, pairing->sort, error);
	return NULL;
}

static int compare_names(const void *left, const void *right)
{
	const struct difference_line *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order || !difference_object(a) ? order
					      : strcmp(difference_object(a), difference_object(b));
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
			last->may_be_unseen = false;
			free(line->name);
		} else {
			self->lines[count++] = *line;
		}
	}
	self->count = count;
}

static double scale_of(const struct difference *self, enum side side)
{
	return self->per_second ? 1 / to_seconds(MAX(self->span_ns[side], 1)) : 1;
}

/* With --by tree no process has counters, so the remainder's counts are those of the whole tree. */
static bool no_task_is_counted(const struct table *table, const struct column *column)
{
	bool pending = false;

	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = table->lines[i].row;
		enum status status =
			row_is_pseudo(row) ? STATUS_IDLE : table_cell(table, column, row).status;

		if (status == STATUS_OK)
			return false;
		pending |= status == STATUS_PENDING;
	}
	return pending;
}

static struct cell *row_cells(const struct difference *self, const struct recorded *recorded,
			      const struct row *row, const struct pair *pairs, enum side side)
{
	enum shortfall lack = short_lives_shortfall(&recorded->short_lives, recorded->table, row);
	struct cell *cells = xcalloc(self->measure_count, sizeof(*cells));

	for (size_t i = 0; i < self->measure_count; i++) {
		const struct column *column = pairs[i].of[side];
		bool adds_up = column->kind == COLUMN_EVENT ||
			       (column->field && column->field->type == FIELD_CPU_SECONDS);

		cells[i] = table_cell(recorded->table, column, row);
		if (row->kind == ROW_REMAINDER && no_task_is_counted(recorded->table, column))
			cells[i] = (struct cell){ .status = STATUS_PENDING, .value = NAN };
		cells[i].text = NULL;
		cells[i].value *= adds_up ? scale_of(self, side) : 1;
		cells[i].lower_bound |= adds_up && lack == SHORTFALL_LIKELY;
		cells[i].estimate |= (adds_up || column->kind == COLUMN_METRIC) && lack;
		/* A task that has exited has no memory to read. */
		if (column->style == STYLE_BYTES && cells[i].value == 0)
			cells[i].value = NAN;
	}
	return cells;
}

static void add_rows(struct difference *self, const struct recorded sides[SIDE_COUNT],
		     const struct pair *pairs, enum side side)
{
	const struct table *table = sides[side].table;
	const struct table *other = sides[side == BEFORE ? AFTER : BEFORE].table;

	self->span_ns[side] = table->frame->span_ns;
	self->all.cells[side] = row_cells(self, &sides[side], table->frame->total, pairs, side);
	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = table->lines[i].row;

		if (row->kind == ROW_IDLE)
			continue;

		struct difference_line line = {
			.name = xstrdup(aggregate_key(row, table->settings.by)),
			.may_be_unseen = short_lives_could_hide(other, row)
		};

		line.cells[side] = row_cells(self, &sides[side], row, pairs, side);
		APPEND(self->lines, self->count, line);
	}
}

/* Other targets are the first thing to put right, so they replace another reason. */
static void check_targets(struct difference *self, const struct recorded sides[SIDE_COUNT],
			  bool same_program)
{
	char targets[SIDE_COUNT][400];

	if (recorded_targets_match(&sides[BEFORE].target, &sides[AFTER].target, same_program))
		return;
	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		recorded_target_describe(&sides[side].target, targets[side], sizeof(targets[side]));
	snprintf(self->unlike, sizeof(self->unlike),
		 "the recordings watched different things: %s before, and %s after; record both "
		 "with the same flags",
		 targets[BEFORE], targets[AFTER]);
}

static bool compare_tables(struct difference *self, const struct recorded sides[SIDE_COUNT],
			   const char *sort, struct error *error)
{
	struct pairing pairing = { .sort = is_by_cpu_time(sort) ? "cpu_seconds" : sort };

	self->key = row_by_kinds[sides[BEFORE].table->settings.by].name;
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		pairing.with[side] = (struct counted_with){ sides[side].table->frame->layout, NULL,
							    sides[side].cpu };
		pairing.columns[side] = &sides[side].table->columns;
	}

	AUTO_FREE struct pair *pairs = pair_columns(self, &pairing, error);

	if (!pairs)
		return false;
	add_rows(self, sides, pairs, BEFORE);
	add_rows(self, sides, pairs, AFTER);
	match_lines(self);
	check_targets(self, sides, false);
	return true;
}

/* An event's value is what its samples stand for. A share would hide that the whole has changed. */
static struct cell *function_cells(const struct difference *self, const struct profile *profile,
				   const struct profile_count *counts, const struct pair *pairs,
				   enum side side)
{
	struct cell *cells = xcalloc(self->measure_count, sizeof(*cells));

	for (size_t i = 0; i < self->measure_count; i++) {
		const struct column *column = pairs[i].of[side];

		cells[i] = function_list_cell_of(profile, column, counts);
		cells[i].text = NULL;
		cells[i].estimate = true;
		if (column->kind != COLUMN_EVENT || isnan(cells[i].value))
			continue;

		size_t slot = profile->layout->events[column->index].slot;

		cells[i].value = scale_of(self, side) * (double)counts[slot].weight;
		cells[i].lower_bound |= profile->total->readings[slot].caveat == CAVEAT_DETACHED;
	}
	return cells;
}

static void add_functions(struct difference *self, const struct recorded sides[SIDE_COUNT],
			  const struct pair *pairs)
{
	struct profile *profiles[] = { sides[BEFORE].profile, sides[AFTER].profile };
	struct function_match match = function_match(profiles);

	self->lines = xcalloc(match.count + 1, sizeof(*self->lines));
	self->count = match.count;
	for (size_t i = 0; i < match.count; i++)
		self->lines[i].name = xstrdup(match.items[i].name);
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		const struct profile *profile = profiles[side];

		self->span_ns[side] = profile->span_ns;
		self->all.cells[side] = function_cells(self, profile, profile->totals, pairs, side);
		for (size_t i = 0; i < match.count; i++) {
			const struct profile_count *counts = match.items[i].counts[side];

			self->lines[i].objects[side] = match.items[i].objects[side];
			self->adds_up_offset_names |= match.items[i].has_offset_names;
			self->lines[i].inlined[side] = match.items[i].inlined[side];
			self->lines[i].cells[side] =
				counts ? function_cells(self, profile, counts, pairs, side) : NULL;
		}
	}
	check_targets(self, sides, match.same_program);
	function_match_free(&match);
}

static bool compare_profiles(struct difference *self, const struct recorded sides[SIDE_COUNT],
			     const char *sort, struct error *error)
{
	const struct profile *first = sides[BEFORE].profile;
	struct pairing pairing = { .sort = is_by_cpu_time(sort)
						   ? first->layout->set->events[first->lead].name
						   : sort,
				   .shows_sort_anyway = is_by_cpu_time(sort) };
	struct columns columns[SIDE_COUNT];

	self->key = "function";
	if (first->detail.off_cpu != sides[AFTER].profile->detail.off_cpu)
		return error_usage(error, "only one of the profiles is of off-CPU time; record "
					  "both with the same flags");
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		struct profile flat = *sides[side].profile;

		flat.detail.stacks = false;
		function_list_columns(&flat, flat.lead, &columns[side], false);
		pairing.with[side] =
			(struct counted_with){ flat.layout, sides[side].profile, sides[side].cpu };
		pairing.columns[side] = &columns[side];
	}

	AUTO_FREE struct pair *pairs = pair_columns(self, &pairing, error);

	for (size_t i = 0; pairs && i < self->measure_count; i++) {
		self->measures[i].is_time |= first->detail.off_cpu;
		if (pairs[i].of[BEFORE]->kind == COLUMN_EVENT)
			self->measures[i].style = STYLE_RATE;
	}
	if (pairs)
		add_functions(self, sides, pairs);
	columns_free(&columns[BEFORE]);
	columns_free(&columns[AFTER]);
	return pairs;
}

bool difference_init(struct difference *self, const struct recorded sides[SIDE_COUNT],
		     const char *sort, struct error *error)
{
	*self = (struct difference){ .per_second =
					     !sides[BEFORE].whole_run || !sides[AFTER].whole_run };
	if (!sides[BEFORE].table != !sides[AFTER].table)
		return error_usage(error, "only one of the recordings is a profile; record both "
					  "with --profile, or neither");
	if (!(sides[BEFORE].table ? compare_tables : compare_profiles)(self, sides, sort, error))
		return false;
	for (size_t i = 0; i < self->count; i++)
		set_change(&self->lines[i]);
	set_change(&self->all);
	sort_array(self->lines, self->count, sizeof(*self->lines), compare_changes);
	return true;
}

bool difference_note(const struct difference *self, size_t number, char *out, size_t size)
{
	if (*self->unlike && !number--) {
		snprintf(out, size, "no change is given, as %s", self->unlike);
		return true;
	}
	if (self->adds_up_offset_names && !number--) {
		text_copy(out, size,
			  "functions without a symbol can't be matched between builds, and are "
			  "added up as " SYMBOL_UNKNOWN "; record with their debug symbols");
		return true;
	}
	for (enum unlike why = ALIKE; why < UNLIKE_COUNT; why++) {
		char names[512] = "";

		for (size_t i = 0; i < self->left_out_count; i++)
			if (self->left_out[i].why == why)
				text_append_item(names, sizeof(names), self->left_out[i].name);
		if (*names && !number--) {
			snprintf(
				out, size,
				"not compared, as the recordings %s: %s; record both with the same "
				"flags, as the same user",
				like_measure_reason(why), names);
			return true;
		}
	}
	return false;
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
	free(self->left_out);
}
