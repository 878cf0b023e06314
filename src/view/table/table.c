#include "pmtop/view/table/table.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/model/aggregate.h"
#include "pmtop/model/cgroup_row.h"

static void add_line(struct table *table, struct row *row, size_t index)
{
	table->lines[table->count++] = (struct line){ .row = row, .index = index };
}

static bool is_shown(const struct settings *settings, const struct row *row)
{
	return settings->idle || row_is_active(row) || row->exited ||
	       selection_names_task(&settings->selection, row->task);
}

static void add_tasks(struct table *table)
{
	const struct settings *settings = &table->settings;
	bool all = selection_is_all(&settings->selection);

	for (size_t i = 0; i < table->frame->row_count; i++) {
		struct row *row = table->frame->rows[i];

		rows_prefetch(table->frame->rows, i, table->frame->row_count);
		if (is_shown(settings, row) &&
		    (all || selection_matches(&settings->selection, row->task)))
			add_line(table, row, i);
	}
}

/* A filter that names no CPU is meant for tasks, and leaves the CPUs alone. */
static void add_cpus(struct table *table)
{
	const struct frame *frame = table->frame;
	size_t first = table->count;

	for (size_t i = 0; i < frame->cpu_count; i++)
		if (strcasestr(frame->cpus[i]->task->command, table->settings.selection.text))
			add_line(table, frame->cpus[i], NO_INDEX);
	if (table->count == first)
		for (size_t i = 0; i < frame->cpu_count; i++)
			add_line(table, frame->cpus[i], NO_INDEX);
}

static void add_rows(struct table *table)
{
	const struct frame *frame = table->frame;

	if (table->settings.by == BY_CPU) {
		add_cpus(table);
	} else if (aggregate_applies(frame, table->settings.by)) {
		table->aggregates = aggregate_frame(frame, &table->settings, NULL);
		for (size_t i = 0; i < table->aggregates.count; i++)
			if (is_shown(&table->settings, table->aggregates.items[i]))
				add_line(table, table->aggregates.items[i], NO_INDEX);
	} else {
		add_tasks(table);
	}
}

/* With -G, the time of the cgroups that is in no task's row; or NULL. */
static struct row *cgroups_remainder(const struct frame *frame, const struct settings *settings)
{
	uint64_t unseen_ns = settings->selection.cgroup || frame->within_cgroup
				     ? cgroup_rows_unseen(frame, &settings->selection)
				     : 0;
	struct row *row = unseen_ns ? row_new_remainder(frame->layout, STATUS_UNSEEN) : NULL;

	if (row)
		row->cpu_ns = unseen_ns;
	return row;
}

/* The row of a cgroup holds all of its time. Other rows need a remainder to add up to that. */
static void add_cgroups_remainder(struct table *table)
{
	struct selection selection = settings_selection(&table->settings);
	struct row *row = table->settings.by == BY_CGROUP
				  ? NULL
				  : cgroups_remainder(table->frame, &table->settings);

	if (row) {
		APPEND(table->aggregates.items, table->aggregates.count, row);
		add_line(table, row, NO_INDEX);
		table->cgroups_unseen_ns = row->cpu_ns;
	} else if (table->settings.by == BY_CGROUP) {
		table->cgroups_unseen_ns = cgroup_rows_unseen(table->frame, &selection);
	}
}

static const struct row *find_remainder(const struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->lines[i].row->kind == ROW_REMAINDER)
			return table->lines[i].row;
	return NULL;
}

struct row *table_row_in(const struct table *table, const struct frame *frame,
			 const struct row *row)
{
	struct row *found;

	if (frame_is_total(frame)) {
		size_t line = table_find(table, row);

		return line == NO_INDEX ? NULL : row_ref(table->lines[line].row);
	}
	if (row->kind == ROW_REMAINDER && frame->cgroups.count && !frame->whole_machine)
		return cgroups_remainder(frame, &table->settings);
	if (row->kind == ROW_TREE || !aggregate_applies(frame, table->settings.by)) {
		found = frame_find(frame, row);
		return found ? row_ref(found) : NULL;
	}

	struct row_list sums = aggregate_frame(frame, &table->settings, row);

	found = sums.count ? row_ref(sums.items[0]) : NULL;
	row_list_free(&sums);
	return found;
}

/* The user's choice, or else the set's, or else CPU time. */
static const struct column *choose_sort(const struct columns *columns, const struct eventset *set,
					const struct settings *settings)
{
	const struct column *sort = columns_find(columns, settings->sort);

	if (!sort)
		sort = columns_find(columns, set->sort);
	return sort ? sort : columns_find(columns, "cpu");
}

static struct cell_source sorted_by(const struct table *table)
{
	return (struct cell_source){ table->frame, &table->settings, table->sort, NULL };
}

static void sort_lines(struct table *table, size_t first, const struct shown_order *before)
{
	struct cell_source by = sorted_by(table);

	order_sort(table->lines + first, table->count - first, &by);
	shown_order_keep(before, table->lines + first, table->count - first, &by);
	if (table->settings.forest)
		order_forest(table->lines + first, table->count - first);
}

struct shown_order *table_order(const struct table *table, size_t count, struct shown_order *before)
{
	struct cell_source by = sorted_by(table);

	return shown_order_new(table->lines, MIN(count, table->count), &by, before);
}

static struct table *start_table(struct frame *frame, const struct settings *settings,
				 size_t lines_max, bool of_totals)
{
	struct table *table = xcalloc(1, sizeof(*table));

	table->frame = frame_ref(frame);
	table->settings = *settings;
	table->lines = xresize(NULL, lines_max, sizeof(*table->lines));
	(of_totals ? columns_build_totals : columns_build)(&table->columns, frame->layout,
							   settings->by);
	table->sort = choose_sort(&table->columns, frame->layout->set, settings);
	return table;
}

struct table *table_new(struct frame *frame, const struct settings *settings)
{
	return table_new_steady(frame, settings, NULL);
}

struct table *table_new_steady(struct frame *frame, const struct settings *settings,
			       const struct shown_order *before)
{
	struct table *table =
		start_table(frame, settings,
			    frame->row_count + frame->cpu_count + frame->cgroups.count + 2, false);
	bool tree = frame->total && frame->total->kind == ROW_TREE;

	if (tree && (settings->by == BY_TREE || settings->tree_on_top))
		add_line(table, frame->total, NO_INDEX);

	size_t first = table->count;

	if (!tree || settings->by != BY_TREE)
		add_rows(table);
	add_cgroups_remainder(table);
	if (tree || table->cgroups_unseen_ns)
		table->remainder = find_remainder(table);
	sort_lines(table, first, before);
	return table;
}

struct table *table_of_totals(struct frame *frame, const struct settings *settings,
			      struct row_list rows, uint64_t cgroups_unseen_ns)
{
	struct table *table = start_table(frame, settings, rows.count + 1, true);

	table->aggregates = rows;
	table->cgroups_unseen_ns = cgroups_unseen_ns;
	for (size_t i = 0; i < rows.count; i++)
		if (rows.items[i]->kind == ROW_CPU || rows.items[i]->kind == ROW_TREE ||
		    is_shown(settings, rows.items[i]))
			add_line(table, rows.items[i], NO_INDEX);
	if (frame->total->kind == ROW_TREE || cgroups_unseen_ns)
		table->remainder = find_remainder(table);
	sort_lines(table, 0, NULL);
	return table;
}

struct table *table_of_totals_again(const struct table *totals, const struct settings *settings)
{
	struct row_list rows = { 0 };

	for (size_t i = 0; i < totals->aggregates.count; i++)
		APPEND(rows.items, rows.count, row_ref(totals->aggregates.items[i]));
	return table_of_totals(totals->frame, settings, rows, totals->cgroups_unseen_ns);
}

void table_free(struct table *table)
{
	if (!table)
		return;
	columns_free(&table->columns);
	row_list_free(&table->aggregates);
	frame_unref(table->frame);
	free(table->lines);
	free(table);
}

struct cell table_cell(const struct table *table, const struct column *column,
		       const struct row *row)
{
	return column->get(&(struct cell_source){ table->frame, &table->settings, column, row });
}

size_t table_find(const struct table *table, const struct row *row)
{
	for (size_t i = 0; row && i < table->count; i++)
		if (row_same(table->lines[i].row, row))
			return i;
	return NO_INDEX;
}

size_t *table_visible_rows(const struct table *table, const struct viewport *viewport,
			   size_t *count)
{
	size_t first = order_scroll(viewport->first, viewport->height, table->count,
				    table_find(table, viewport->followed));
	size_t *rows = NULL;

	*count = 0;
	for (size_t i = first; i < MIN(table->count, first + viewport->height); i++)
		if (table->lines[i].index != NO_INDEX)
			APPEND(rows, *count, table->lines[i].index);
	return rows;
}

bool table_update_visible(struct table *table, const size_t *rows, size_t count)
{
	struct cell_source by = sorted_by(table);
	struct line *line = table->lines;

	for (size_t i = 0; i < count; i++) {
		while (line->index != rows[i])
			line++;
		/* A sleeper's row is shared with earlier frames, so its details are in a copy. */
		line->row = table->frame->rows[line->index];
		if (!order_still_holds(line, &by))
			return false;
	}
	return true;
}

bool table_needs_all_details(struct eventset *set, const struct settings *settings)
{
	struct layout *layout = layout_provisional(set);
	struct columns columns;

	columns_build(&columns, layout, settings->by);

	const struct field *sort = choose_sort(&columns, set, settings)->field;

	columns_free(&columns);
	layout_unref(layout);
	return (sort && field_is_from_stat(sort)) || !selection_is_all(&settings->selection) ||
	       !row_by_kinds[settings->by].single_task;
}
