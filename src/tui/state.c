#include "pmtop/tui/state.h"

#include <stdarg.h>
#include <stdio.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct eventset *tui_current_set(const struct tui *tui)
{
	return setlist_choose(tui->host->sets, tui->settings->set);
}

bool tui_replace_set(struct tui *tui, struct eventset *set, struct error *error)
{
	if (!tui->host->complete_set(tui->host->context, set, error))
		return false;
	setlist_put(tui->host->sets, eventset_ref(set));
	tui_apply(tui);
	return true;
}

struct row *tui_selected_row(const struct tui *tui)
{
	return tui->selected < tui->table->count ? tui->table->lines[tui->selected].row : NULL;
}

void tui_select(struct tui *tui, size_t line)
{
	struct row *before = tui->viewport.followed;

	tui->selected = MIN(line, subtract_capped(tui->table->count, 1));
	tui->viewport.followed = tui_selected_row(tui) ? row_ref(tui_selected_row(tui)) : NULL;
	row_unref(before);
}

void tui_present(struct tui *tui, struct frame *frame)
{
	struct table *before = tui->table;

	tui->table = table_new(frame, tui->settings);
	table_free(before);
	if (tui->baseline && !baseline_follow(tui->baseline, tui->table)) {
		baseline_free(tui->baseline);
		tui->baseline = NULL;
		tui_say(tui, "The baseline was of other events, and is dropped.");
	}

	size_t line = table_find(tui->table, tui->viewport.followed);

	tui->selected =
		line != NO_INDEX ? line : MIN(tui->selected, subtract_capped(tui->table->count, 1));
}

unsigned tui_tell_host(const struct tui *tui)
{
	return tui->host->apply(tui->host->context, &tui->viewport, tui->paused);
}

void tui_apply(struct tui *tui)
{
	unsigned generation = tui_tell_host(tui);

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
	tui_present(tui, tui->paused ? tui->table->frame : tui->latest);
}

void tui_choose_set(struct tui *tui, size_t index)
{
	if (index >= tui->host->sets->count || tui->host->timeline)
		return;
	text_copy(tui->settings->set, sizeof(tui->settings->set),
		  tui->host->sets->items[index]->name);
	tui_apply(tui);
}

void tui_sort(struct tui *tui, const char *column, bool reverse)
{
	text_copy(tui->settings->sort, sizeof(tui->settings->sort), column);
	tui->settings->reverse = reverse;
	tui_apply(tui);
}

size_t tui_shown_age(const struct tui *tui)
{
	size_t age = 0;

	while (age < tui->history->count && history_at(tui->history, age) != tui->table->frame)
		age++;
	return age;
}

size_t tui_recent(const struct tui *tui, struct frame **frames, size_t limit)
{
	struct frame *shown = tui->table->frame, *older;
	size_t age = tui_shown_age(tui), count = 1;

	if (!limit)
		return 0;

	while (count < limit && (older = history_at(tui->history, age + count)) &&
	       older->layout == shown->layout)
		count++;
	frames[count - 1] = shown;
	for (size_t i = 1; i < count; i++)
		frames[count - 1 - i] = history_at(tui->history, age + i);
	return count;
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
