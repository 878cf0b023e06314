#include "tui/widgets/row_members.h"

#include "pmtop/base/text.h"
#include "pmtop/model/aggregate.h"
#include "tui/widgets/paint.h"

/* Of a thread, the columns that tell it from the others of its process. */
static bool is_listed(const struct table *members, const struct column *column)
{
	if (members->settings.by != BY_THREAD)
		return !column->hidden && column->style != STYLE_TEXT;
	return column->field
		       ? text_equal(column->name, "tid") || text_equal(column->name, "state") ||
				 text_equal(column->name, "cpu")
		       : !column->hidden;
}

/* Draws a member's row, or the headings if no row is given. */
static void draw_member(struct list *list, const struct table *members, const struct row *row)
{
	char number[NUMBER_TEXT];

	list_add_line(list);
	for (size_t i = 0; i < members->columns.count; i++) {
		const struct column *column = &members->columns.items[i];
		bool last = i + 1 == members->columns.count;
		struct cell cell =
			row ? table_cell(members, column, row)
			    : (struct cell){ .status = STATUS_OK,
					     .text = last && members->settings.by == BY_THREAD
							     ? "THREAD"
							     : column->label };

		if (!last && (!is_listed(members, column) ||
			      paint_column() + column->width + 16 > paint_width()))
			continue;
		paint_field(row ? paint_attributes_of(&cell) : ATTR_UNDERLINE,
			    cell_format(&cell, column->style, number),
			    last ? paint_column() - paint_width() : column->width);
		paint_spaces(row ? ATTR_PLAIN : ATTR_UNDERLINE, 1);
	}
}

void row_members_draw_processes(const struct table *table, const struct row *aggregate,
				struct list *list)
{
	struct settings settings = table->settings;

	settings.by = BY_PROCESS;
	settings.forest = settings.tree_on_top = false;

	struct table *members = table_new(table->frame, &settings);

	list_add_line(list);
	draw_member(list, members, NULL);
	for (size_t i = 0; i < members->count; i++)
		if (aggregate_contains(aggregate, members->lines[i].row, &table->settings))
			draw_member(list, members, members->lines[i].row);
	table_free(members);
}

void row_members_draw_threads(struct frame *frame, pid_t pid, size_t most, struct list *list)
{
	struct table *threads = table_new(
		frame, &(struct settings){ .sort = "cpu",
					   .by = BY_THREAD,
					   .idle = true,
					   .selection = { .pids = &pid, .pid_count = 1 } });
	size_t count = threads->count > most ? most - 1 : threads->count;

	list_add_line(list);
	draw_member(list, threads, NULL);
	for (size_t i = 0; i < count; i++)
		draw_member(list, threads, threads->lines[i].row);
	if (count < threads->count) {
		list_add_line(list);
		paint_format(ATTR_DIM, "and %zu more; press a for all", threads->count - count);
	}
	table_free(threads);
}
