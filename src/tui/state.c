#include "tui/state.h"

#include <stdarg.h>
#include <stdio.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct eventset *tui_current_set(const struct tui *tui)
{
	return setlist_choose(tui->backend->sets, tui->settings->set);
}

bool tui_can_count(const struct tui *tui, const struct eventset *set)
{
	const struct setlist *uncountable = &tui->backend->uncountable;

	return !uncountable->count || setlist_choose(uncountable, set->name) != set;
}

bool tui_replace_set(struct tui *tui, struct eventset *set, const char *metrics,
		     struct error *error)
{
	if (!tui->backend->put_set(tui->backend, set, metrics, error))
		return false;
	tui_apply(tui);
	return true;
}

struct row *tui_selected_row(const struct tui *tui)
{
	return tui->lines.selected < tui->table->count ? tui->table->lines[tui->lines.selected].row
						       : NULL;
}

void tui_select(struct tui *tui, size_t line)
{
	struct row *before = tui->viewport.followed;

	tui->lines.selected = MIN(line, subtract_capped(tui->table->count, 1));
	tui->viewport.followed = tui_selected_row(tui) ? row_ref(tui_selected_row(tui)) : NULL;
	row_unref(before);
}

struct frame *tui_interval(const struct tui *tui)
{
	return tui->replay ? tui->latest : tui->table->frame;
}

static const struct column *first_figure(const struct table *table, enum column_kind kind)
{
	for (const struct column *column = table->columns.items;
	     column < table->columns.items + table->columns.count; column++)
		if (column->kind == kind && !column->hidden &&
		    column_is_figure(column, table->frame->layout) &&
		    table_cell(table, column, table->frame->total).status != STATUS_UNSUPPORTED)
			return column;
	return NULL;
}

/* The user's choice, or else the sort column, or else the first that the set has. */
const struct column *tui_figure(const struct tui *tui)
{
	const struct table *table = tui->table;
	const struct column *chosen =
		*tui->figure ? columns_find(&table->columns, tui->figure) : NULL;
	const struct column *candidates[] = {
		chosen,
		table->sort->kind != COLUMN_FIELD || tui->replay ? table->sort : NULL,
		tui->replay ? NULL : first_figure(table, COLUMN_EVENT),
		tui->replay ? NULL : first_figure(table, COLUMN_METRIC),
	};

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		if (candidates[i] && column_is_figure(candidates[i], table->frame->layout))
			return candidates[i];
	return columns_find(&table->columns, "cpu");
}

bool tui_wants_total(const struct tui *tui)
{
	const struct table *total = tui->range.total.table;

	return total && settings_choose_same_rows(&total->settings, tui->settings);
}

void tui_set_table(struct tui *tui, struct table *table)
{
	table_free(tui->table);
	tui->table = table;
	if (tui->baseline && !baseline_follow(tui->baseline, tui->table)) {
		baseline_free(tui->baseline);
		tui->baseline = NULL;
		tui_say(tui, "The baseline was of other events, and is dropped.");
	}

	size_t line = table_find(tui->table, tui->viewport.followed);

	tui->lines.selected =
		line != NO_INDEX ? line
				 : MIN(tui->lines.selected, subtract_capped(tui->table->count, 1));
}

void tui_present(struct tui *tui, struct frame *frame)
{
	/* Someone who steps through time sees each interval in its own order. */
	bool stepped = tui->paused && tui->table && tui->table->frame != frame;

	tui_set_table(tui, tui_wants_total(tui)
				   ? table_of_totals_again(tui->range.total.table, tui->settings)
				   : table_new_steady(frame, tui->settings,
						      stepped ? NULL : tui->viewport.order));
}

unsigned tui_send_orders(const struct tui *tui)
{
	return tui->backend->apply(
		tui->backend,
		&(struct tui_orders){ tui->viewport, tui->paused, tui->range.start, tui->rate_steps,
				      tui->export_path ? EVERY_OBJECT : tui->lines_of,
				      tui->assembly_of, tui->debuginfod, tui->extra });
}

void tui_apply(struct tui *tui)
{
	tui->viewport.settings_version++;

	unsigned generation = tui_send_orders(tui);

	/* Until the first new frame, old counts must not be shown under the new set or scope. */
	if (generation != tui->generation) {
		struct layout *layout = layout_provisional(tui_current_set(tui));

		layout->user_only = tui->settings->user_only ||
				    (tui->latest->layout->user_only && !tui->chose_user_only);
		layout->note = xstrdup(tui->latest->layout->note);

		struct frame *blank = frame_blank(tui->latest, layout);

		frame_unref(tui->latest);
		tui->latest = blank;
		layout_unref(layout);
		tui->latest->generation = tui->generation = generation;
		tui->paused = false;
	}
	tui->chose_user_only = tui->settings->user_only;
	tui_present(tui, tui->paused ? tui_interval(tui) : tui->latest);
}

void tui_choose_set(struct tui *tui, size_t index)
{
	if (index >= tui->backend->sets->count)
		return;
	text_copy(tui->settings->set, sizeof(tui->settings->set),
		  tui->backend->sets->items[index]->name);
	tui_apply(tui);
}

void tui_sort(struct tui *tui, const char *column, bool reverse)
{
	text_copy(tui->settings->sort, sizeof(tui->settings->sort), column);
	tui->settings->reverse = reverse;
	tui->figure[0] = '\0';
	tui_apply(tui);
}

void tui_say(struct tui *tui, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(tui->message, sizeof(tui->message), format, arguments);
	va_end(arguments);
	tui->message_is_error = false;
}

void tui_complain(struct tui *tui, const struct error *error)
{
	tui_say(tui, "%s", error->text);
	tui->message_is_error = true;
}
