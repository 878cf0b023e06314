#include "pmtop/tui/keys.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/settings/setting.h"
#include "pmtop/tui/ask.h"
#include "pmtop/tui/details.h"
#include "pmtop/tui/events.h"
#include "pmtop/tui/help.h"
#include "pmtop/tui/output.h"
#include "pmtop/tui/profile.h"
#include "pmtop/tui/topdown_view.h"
#include "pmtop/tui/wait_view.h"

struct binding {
	int keys[10]; /* ends at the first 0 */
	const char *label, *help;
	void (*act)(struct tui *tui, int key); /* NULL where a screen handles the key */
	bool live_only;
};

static void step_set(struct tui *tui, int key)
{
	const struct setlist *sets = tui->host->sets;
	size_t current = (size_t)MAX(setlist_find(sets, tui->settings->set), 0);

	tui_choose_set(tui, (current + (key == K_LEFT || key == K_BACK_TAB ? sets->count - 1 : 1)) %
				    sets->count);
}

static void number_set(struct tui *tui, int key)
{
	tui_choose_set(tui, (size_t)(key - '1'));
}

static void step_sort(struct tui *tui, int key)
{
	const struct columns *columns = &tui->table->columns;
	size_t index = (size_t)(tui->table->sort - columns->items);

	do
		index = (index + (key == '<' ? columns->count - 1 : 1)) % columns->count;
	while (columns->items[index].hidden);
	tui_sort(tui, columns->items[index].name, false);
}

static void letter_sort(struct tui *tui, int key)
{
	const char *name = key == 'I' ? "ipc" : key == 'P' ? "cpu" : key == 'M' ? "rss" : "pid";

	if (columns_find(&tui->table->columns, name))
		tui_sort(tui, name, false);
	else
		tui_say(tui, "There is no %s column here%s.", name,
			key == 'I' ? "; the ipc set has one" : "");
}

static void toggle_threads(struct tui *tui, UNUSED int key)
{
	if (tui->host->timeline && !tui->latest->threads && tui->settings->by != BY_THREAD) {
		tui_say(tui, "This recording has no threads; record with -H.");
		return;
	}
	tui->settings->by = tui->settings->by == BY_THREAD ? BY_PROCESS : BY_THREAD;
	tui_apply(tui);
}

static void step_row_kind(struct tui *tui, UNUSED int key)
{
	enum row_by by = row_by_kinds[tui->settings->by].next;

	tui->settings->by = by == BY_CPU && !tui->latest->whole_machine ? BY_PROCESS : by;
	screen_return_to_tasks(tui);
	tui_say(tui, "A row for each %s.", row_by_kinds[tui->settings->by].name);
	tui->selected = 0;
	tui_apply(tui);
}

static void toggle_pause(struct tui *tui, UNUSED int key)
{
	tui->paused = !tui->paused;
	tui_apply(tui);
}

static void step_time(struct tui *tui, int key)
{
	size_t age = tui_shown_age(tui);
	struct frame *frame = history_at(tui->history, key == ']'		    ? age - 1
						       : tui->table->frame->span_ns ? age + 1
										    : 0);

	if (tui->host->timeline) {
		tui->paused = true;
		tui_tell_host(tui);
		tui->host->step(tui->host->context, key == ']');
	} else if (key == ']' && (!tui->paused || age <= 1)) {
		tui->paused = false;
		tui_present(tui, tui->latest);
	} else if (frame) {
		tui->paused = true;
		tui_present(tui, frame);
	} else {
		tui_say(tui,
			"This is the oldest interval kept; to keep more, record with -w FILE.");
	}
}

static void toggle_output(struct tui *tui, UNUSED int key)
{
	if (!tui->host->output)
		tui_say(tui, "No command was launched; start one with: pmtop -- COMMAND");
	else if (screen_is(tui, &output_screen))
		screen_pop(tui);
	else
		screen_open(tui, &output_screen, NULL);
}

static void toggle_help(struct tui *tui, int key);

static void quit(struct tui *tui, int key)
{
	if (key == 'q' && screen_is(tui, &help_screen))
		screen_pop(tui);
	else
		ask_quit(tui, key);
}

static void go_back(struct tui *tui, UNUSED int key)
{
	if (tui->screen->below) {
		screen_pop(tui);
	} else if (tui->settings->selection.text[0]) {
		tui->settings->selection.text[0] = '\0';
		tui_apply(tui);
	}
}

static void save(struct tui *tui, UNUSED int key)
{
	struct error error;
	char *path = tui->host->save(tui->host->context, &error);

	if (path)
		tui_say(tui, "Saved set %s and the settings to %s", tui_current_set(tui)->name,
			path);
	else
		tui_complain(tui, &error);
	free(path);
}

static void toggle_baseline(struct tui *tui, UNUSED int key)
{
	struct frame *frames[HISTORY_MAX];

	if (tui->baseline) {
		baseline_free(tui->baseline);
		tui->baseline = NULL;
		return;
	}
	tui->baseline = baseline_new(frames, tui_recent(tui, frames, ARRAY_SIZE(frames)));
	if (tui->baseline)
		baseline_follow(tui->baseline, tui->table);
	else
		tui_say(tui, "Nothing has been counted yet; wait for a refresh.");
}

static void redraw(UNUSED struct tui *tui, UNUSED int key)
{
	terminal_reset();
}

static const struct binding bindings[] = {
	{ { K_LEFT, K_RIGHT, K_TAB, K_BACK_TAB },
	  "Left Right Tab",
	  "previous or next set",
	  step_set,
	  true },
	{ { '1', '2', '3', '4', '5', '6', '7', '8', '9' },
	  "1-9",
	  "set by number",
	  number_set,
	  true },
	{ { 'e' }, "e", "events and metrics", events_open, true },
	{ { 'm' }, "m", "add a formula", ask_metric, false },
	{ { 'W' }, "W", "save set and settings", save, true },
	{ { '<', '>' }, "< >", "move the sort column", step_sort, false },
	{ { 'I', 'P', 'M', 'N' }, "I P M N", "by IPC, CPU, RSS, PID", letter_sort, false },
	{ { 0 }, "Up Down", "select a row", NULL, false },
	{ { 0 }, "PgUp PgDn", "a page at a time", NULL, false },
	{ { 0 }, "Home End", "first or last row", NULL, false },
	{ { K_ENTER }, "Enter", "details of the row", details_toggle, false },
	{ { 'w' }, "w", "what the row waits for", wait_view_toggle, false },
	{ { 'b' }, "b", "change from a baseline", toggle_baseline, false },
	{ { 'T' }, "T", "the row's top-down tree", topdown_view_toggle, true },
	{ { 'p' }, "p", "profile the row", profile_open, true },
	{ { 'O' }, "O", "profile off-CPU time", profile_off_cpu, true },

	{ { 'H' }, "H", "threads", toggle_threads, false },
	{ { 'g' }, "g", "by command, user...", step_row_kind, false },
	{ .label = NULL }, /* in the help, the keys of the settings come here */
	{ { ' ' }, "Space", "pause", toggle_pause, false },
	{ { '[', ']' }, "[ ]", "back or on in time", step_time, false },
	{ { 'j' }, "j", "jump, in a replay", ask_time, false },
	{ { 'k' }, "k", "send a signal", ask_signal, true },
	{ { 'o' }, "o", "the command's output", toggle_output, false },
	{ { K_CONTROL('l') }, "Ctrl-L", "redraw", redraw, false },
	{ { '?', 'h', K_F1 }, "? h F1", "this help", toggle_help, false },
	{ { K_ESCAPE }, "Esc", "back; clear the filter", go_back, false },
	{ { 'q', K_F10 }, "q F10", "quit", quit, false },
};

static void toggle_help(struct tui *tui, UNUSED int key)
{
	struct key_help *keys = NULL;
	size_t count = 0;

	if (screen_is(tui, &help_screen)) {
		screen_pop(tui);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		if (bindings[i].label) {
			APPEND(keys, count, (struct key_help){ .help = bindings[i].help });
			text_copy(keys[count - 1].label, sizeof(keys->label), bindings[i].label);
			continue;
		}
		settings_for_each(setting)
			if (setting->key)
				APPEND(keys, count,
				       (struct key_help){ { (char)setting->key },
							  setting->key_help });
	}
	help_open(tui, keys, count);
}

static bool works_here(struct tui *tui, bool live_only)
{
	if (live_only && tui->host->timeline)
		tui_say(tui, "That key works on a live machine, not in a replay.");
	return !live_only || !tui->host->timeline;
}

static void change_setting(struct tui *tui, const struct setting *setting)
{
	bool kernel_refused = tui->latest->layout->user_only && !tui->settings->user_only;

	if (setting->prompt) {
		ask_setting(tui, setting);
	} else if (setting->offset == offsetof(struct settings, user_only) && kernel_refused) {
		tui_say(tui, "Kernel mode needs privilege; run: sudo sysctl "
			     "kernel.perf_event_paranoid=1");
	} else {
		bool on = !setting_is_on(setting, tui->settings);

		setting_turn(setting, tui->settings, on);
		if (setting->on)
			tui_say(tui, "%s", on ? setting->on : setting->off);
		tui_apply(tui);
	}
}

void keys_dispatch(struct tui *tui, int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		for (const int *bound = bindings[i].keys; *bound; bound++)
			if (*bound == key && works_here(tui, bindings[i].live_only))
				bindings[i].act(tui, key);
	settings_for_each(setting)
		if (key && setting->key == key && works_here(tui, setting->restarts))
			change_setting(tui, setting);
}
