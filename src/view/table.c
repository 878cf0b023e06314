#include "pmtop/view/table.h"

#include <stdlib.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/view/aggregate.h"
#include "pmtop/view/order.h"

static void add_line(struct table *table, struct row *row, size_t index)
{
	table->lines[table->count++] = (struct line){ .row = row, .index = index };
}

static bool is_shown(const struct settings *settings, const struct row *row)
{
	return settings->idle || row->ran || row->exited ||
	       selection_names(&settings->selection, row->task->pid);
}

static void add_tasks(struct table *table)
{
	const struct settings *settings = &table->settings;
	bool all = selection_is_all(&settings->selection);

	for (size_t i = 0; i < table->frame->row_count; i++) {
		struct row *row = table->frame->rows[i];

		if (is_shown(settings, row) &&
		    (all || selection_matches(&settings->selection, row->task)))
			add_line(table, row, i);
	}
}

bool table_is_member(const struct table *table, const struct row *sum, const struct row *row)
{
	return aggregate_contains(sum, row, table->settings.by) &&
	       selection_matches(&table->settings.selection, row->task);
}

/* Of every group, or only of one. */
static struct row **sum_groups(const struct table *table, const struct frame *frame,
			       const struct row *only, size_t *count)
{
	struct row **members = xresize(NULL, frame->row_count, sizeof(struct row *));
	size_t member_count = 0;

	for (size_t i = 0; i < frame->row_count; i++)
		if (table_is_member(table, only ? only : frame->rows[i], frame->rows[i]))
			members[member_count++] = frame->rows[i];

	struct row **sums =
		aggregate_rows(frame->layout, members, member_count, table->settings.by, count);

	free(members);
	return sums;
}

static void add_rows(struct table *table)
{
	const struct frame *frame = table->frame;

	if (table->settings.by == BY_CPU) {
		for (size_t i = 0; i < frame->cpu_count; i++)
			add_line(table, frame->cpus[i], NO_INDEX);
	} else if (aggregate_applies(frame, table->settings.by)) {
		table->sums = sum_groups(table, frame, NULL, &table->sum_count);
		for (size_t i = 0; i < table->sum_count; i++)
			if (is_shown(&table->settings, table->sums[i]))
				add_line(table, table->sums[i], NO_INDEX);
	} else {
		add_tasks(table);
	}
}

struct row *table_row_in(const struct table *table, const struct frame *frame,
			 const struct row *row)
{
	struct row *found;
	size_t count;

	if (row->kind == ROW_TREE || !aggregate_applies(frame, table->settings.by)) {
		found = frame_find(frame, row);
		return found ? row_ref(found) : NULL;
	}

	struct row **sums = sum_groups(table, frame, row, &count);

	found = count ? sums[0] : NULL;
	free(sums);
	return found;
}

static const struct column *choose_sort(const struct table *table)
{
	const struct column *sort = columns_find(&table->columns, table->settings.sort);

	if (!sort)
		sort = columns_find(&table->columns, table->frame->layout->set->sort);
	return sort ? sort : columns_find(&table->columns, "cpu");
}

struct table *table_new(struct frame *frame, const struct settings *settings)
{
	struct table *table = xcalloc(1, sizeof(*table));
	bool tree = frame->total && frame->total->kind == ROW_TREE;

	table->frame = frame_ref(frame);
	table->settings = *settings;
	table->lines =
		xresize(NULL, frame->row_count + frame->cpu_count + 1, sizeof(*table->lines));
	columns_build(&table->columns, frame->layout, settings->by);
	table->sort = choose_sort(table);
	if (tree && (settings->by == BY_TREE || settings->tree_on_top))
		add_line(table, frame->total, NO_INDEX);

	size_t first = table->count;

	if (!tree || settings->by != BY_TREE)
		add_rows(table);
	order_sort(table, first);
	if (settings->forest)
		order_forest(table, first);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	columns_free(&table->columns);
	for (size_t i = 0; i < table->sum_count; i++)
		row_unref(table->sums[i]);
	free(table->sums);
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

size_t table_scroll(const struct table *table, size_t first, size_t height, size_t line)
{
	if (line != NO_INDEX)
		first = MIN(MAX(first, subtract_capped(line + 1, height)), line);
	return MIN(first, subtract_capped(table->count, height));
}

bool table_needs_all_details(const struct settings *settings)
{
	static const char *const from_details[] = { "user", "state", "rss", "command" };

	for (size_t i = 0; i < ARRAY_SIZE(from_details); i++)
		if (strcasecmp(settings->sort, from_details[i]) == 0)
			return true;
	return !selection_is_all(&settings->selection) || settings->by > BY_TREE;
}
