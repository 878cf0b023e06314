#include "pmtop/tui/tui.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/tui/keys.h"
#include "pmtop/tui/paint.h"
#include "pmtop/tui/state.h"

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

	size_t line = table_find(tui->table, tui->viewport.followed);

	tui->selected =
		line != NO_INDEX ? line : MIN(tui->selected, subtract_capped(tui->table->count, 1));
}

static void replace_latest(struct tui *tui, struct frame *frame)
{
	frame_unref(tui->latest);
	tui->latest = frame;
}

void tui_apply(struct tui *tui)
{
	unsigned generation = tui->host->apply(tui->host->context, &tui->viewport);

	/* Nothing counted under the old set or scope may stand under the new one's name. */
	if (generation != tui->generation) {
		struct layout *layout = layout_provisional(tui_current_set(tui));

		layout->user_only = tui->settings->user_only ||
				    (tui->latest->layout->user_only && !tui->chose_user_only);
		layout->note = xstrdup(tui->latest->layout->note);
		replace_latest(tui, frame_blank(tui->latest, layout));
		layout_unref(layout);
		tui->latest->generation = tui->generation = generation;
		tui->paused = false;
	}
	tui->chose_user_only = tui->settings->user_only;
	tui_present(tui, tui->paused ? tui->table->frame : tui->latest);
}

struct tui *tui_new(const struct tui_host *host, struct frame *first)
{
	struct tui *tui = xcalloc(1, sizeof(*tui));

	tui->host = host;
	tui->settings = host->settings;
	tui->screen = &screen_tasks;
	tui->generation = first->generation;
	tui->chose_user_only = host->settings->user_only;
	tui_show(tui, first);
	return tui;
}

void tui_free(struct tui *tui)
{
	tui_open_screen(tui, &screen_tasks);
	table_free(tui->table);
	frame_unref(tui->latest);
	history_clear(&tui->history);
	row_unref(tui->viewport.followed);
	row_unref(tui->signal_target);
	free(tui);
}

void tui_show(struct tui *tui, struct frame *frame)
{
	if (frame->generation != tui->generation)
		return;
	replace_latest(tui, frame_ref(frame));
	if (frame->span_ns)
		history_add(&tui->history, frame);
	if (!tui->paused || tui->host->timeline)
		tui_present(tui, frame);
}

void tui_forget(struct tui *tui)
{
	history_clear(&tui->history);
}

bool tui_paused(const struct tui *tui)
{
	return tui->paused;
}

void tui_pause(struct tui *tui)
{
	tui->paused = true;
}

size_t tui_shown_age(const struct tui *tui)
{
	size_t age = 0;

	while (age < tui->history.count && history_at(&tui->history, age) != tui->table->frame)
		age++;
	return age;
}

size_t tui_recent(const struct tui *tui, struct frame **frames, size_t limit)
{
	struct frame *shown = tui->table->frame, *older;
	size_t age = tui_shown_age(tui), count = 1;

	if (!limit)
		return 0;

	while (count < limit && (older = history_at(&tui->history, age + count)) &&
	       older->layout == shown->layout)
		count++;
	frames[count - 1] = shown;
	for (size_t i = 1; i < count; i++)
		frames[count - 1 - i] = history_at(&tui->history, age + i);
	return count;
}

void tui_open_screen(struct tui *tui, const struct screen *screen)
{
	if (tui->screen->leave)
		tui->screen->leave(tui);
	tui->screen = screen;
	tui->scroll = 0;
}

bool tui_move(size_t *position, size_t count, size_t page, int key)
{
	size_t step = key == K_PAGE_UP || key == K_PAGE_DOWN	 ? MAX(page, 1)
		      : key == K_WHEEL_UP || key == K_WHEEL_DOWN ? 3
		      : key == K_HOME || key == K_END		 ? count
								 : 1;

	if (key == K_UP || key == K_PAGE_UP || key == K_WHEEL_UP || key == K_HOME)
		*position = subtract_capped(*position, step);
	else if (key == K_DOWN || key == K_PAGE_DOWN || key == K_WHEEL_DOWN || key == K_END)
		*position = MIN(*position + step, subtract_capped(count, 1));
	else
		return false;
	return true;
}

bool tui_scroll_key(struct tui *tui, const struct input *input)
{
	return tui_move(&tui->scroll, tui->scroll_limit, (size_t)paint_height() / 2, input->key);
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

bool tui_read_keys(struct tui *tui)
{
	struct input input;
	bool any = false;

	while (terminal_read(&input)) {
		any = true;
		if (input.key == K_NONE)
			continue;
		tui->message[0] = '\0';
		if (tui->prompt.question)
			prompt_key(tui, input.key);
		else if (!tui->screen->key || !tui->screen->key(tui, &input))
			keys_dispatch(tui, input.key);
	}
	return any;
}

bool tui_shows_output(const struct tui *tui)
{
	return tui->screen == &screen_output;
}

static void draw_hints(const struct tui *tui)
{
	char hints[256];

	snprintf(hints, sizeof(hints), "%s", tui->screen->hints);
	if (tui->screen == &screen_tasks && tui->host->timeline)
		text_copy(hints, sizeof(hints),
			  "? help  Space play  [] step  j jump  <> sort  g group  Enter details  q "
			  "quit");
	else if (tui->screen == &screen_tasks && tui->host->output)
		text_copy(hints, sizeof(hints),
			  "? help  ←→ set  o output  <> sort  / filter  Enter details  p profile  "
			  "q quit");
	for (char *hint = hints, *end; *hint; hint = end) {
		char *action = strchrnul(hint, ' ');

		end = strstr(action, "  ");
		if (end)
			*end = '\0';
		end = end ? end + 2 : strchr(action, '\0');
		if (paint_column() + text_width(hint) > paint_width())
			return;
		if (text_starts(hint, "←→"))
			paint_text(ATTR_BOLD | ATTR_ACCENT, paint_glyph("←→", "Tab"));
		else
			paint_format(ATTR_BOLD | ATTR_ACCENT, "%.*s", (int)(action - hint), hint);
		paint_format(ATTR_PLAIN, "%s  ", action);
	}
}

void tui_draw(struct tui *tui)
{
	struct viewport before = tui->viewport;
	int last = paint_height() - 1;
	bool pointing = tui->prompt.question && tui->prompt.mistaken;

	paint_begin();
	tui->screen->draw(tui);
	if (tui->message[0]) {
		int lines = MIN(text_width(tui->message) / MAX(paint_width() - 10, 1) + 1, 4);

		for (int i = 1; i <= lines + pointing; i++)
			paint_line(last - i);
		paint_wrapped(tui->message_is_error ? ATTR_FAULT : ATTR_BOLD, tui->message,
			      last - lines - pointing, lines);
	}
	if (tui->prompt.question) {
		paint_line(last);
		int cursor = prompt_draw(&tui->prompt);

		paint_line(pointing ? last - 1 : -1);
		paint_spaces(ATTR_PLAIN, cursor);
		paint_text(ATTR_FAULT | ATTR_BOLD, "v");
	} else if (last > 2) {
		paint_line(last);
		draw_hints(tui);
	}
	paint_end();
	if (before.first != tui->viewport.first || before.height != tui->viewport.height)
		tui->host->apply(tui->host->context, &tui->viewport);
}
