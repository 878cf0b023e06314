#include "pmtop/tui/keys.h"

#include <stdlib.h>

#include "pmtop/base/text.h"

void keys_choose_set(struct tui *tui, size_t index)
{
	if (index >= tui->host->sets->count || tui->host->timeline)
		return;
	text_copy(tui->settings->set, sizeof(tui->settings->set),
		  tui->host->sets->items[index]->name);
	tui_apply(tui);
}

static void step_set(struct tui *tui, int key)
{
	const struct setlist *sets = tui->host->sets;
	size_t current = (size_t)MAX(setlist_find(sets, tui->settings->set), 0);

	keys_choose_set(tui,
			(current + (key == K_LEFT || key == K_BACK_TAB ? sets->count - 1 : 1)) %
				sets->count);
}

static void number_set(struct tui *tui, int key)
{
	keys_choose_set(tui, (size_t)(key - '1'));
}

static void set_sort(struct tui *tui, const char *name, bool reverse)
{
	text_copy(tui->settings->sort, sizeof(tui->settings->sort), name);
	tui->settings->reverse = reverse;
	tui_apply(tui);
}

void keys_sort_by(struct tui *tui, const struct column *column)
{
	set_sort(tui, column->name, column == tui->table->sort && !tui->settings->reverse);
}

static void step_sort(struct tui *tui, int key)
{
	const struct columns *columns = &tui->table->columns;
	size_t index = (size_t)(tui->table->sort - columns->items);

	do
		index = (index + (key == '<' ? columns->count - 1 : 1)) % columns->count;
	while (columns->items[index].hidden);
	set_sort(tui, columns->items[index].name, false);
}

static void letter_sort(struct tui *tui, int key)
{
	const char *name = key == 'I' ? "ipc" : key == 'P' ? "cpu" : key == 'M' ? "rss" : "pid";

	if (columns_find(&tui->table->columns, name))
		set_sort(tui, name, false);
	else
		tui_say(tui, "There is no %s column here%s.", name,
			key == 'I' ? "; the ipc set has one" : "");
}

static void toggle(struct tui *tui, int key)
{
	struct settings *settings = tui->settings;
	const struct {
		int key;
		bool *flag;
		const char *on, *off;
	} flags[] = {
		{ 'R', &settings->reverse, "", "" },
		{ 't', &settings->forest, "", "" },
		{ 'c', &settings->selection.cmdline, "", "" },
		{ 'i', &settings->idle, "Showing idle rows.", "Hiding idle rows." },
		{ 'S', &settings->sticky, "Keeping exited rows.", "Dropping exited rows." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (flags[i].key == key) {
			*flags[i].flag = !*flags[i].flag;
			tui_say(tui, "%s", *flags[i].flag ? flags[i].on : flags[i].off);
		}
	}
	tui_apply(tui);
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

static void step_grouping(struct tui *tui, UNUSED int key)
{
	enum row_by by = tui->settings->by < BY_COMMAND ? BY_COMMAND : tui->settings->by + 1;

	tui->settings->by =
		by == BY_COUNT || (by == BY_CPU && !tui->latest->whole_machine) ? BY_PROCESS : by;
	tui_open_screen(tui, &screen_tasks);
	tui_say(tui, "A row for each %s.", settings_by_name(tui->settings->by));
	tui->selected = 0;
	tui_apply(tui);
}

static void toggle_kernel(struct tui *tui, UNUSED int key)
{
	if (tui->latest->layout->user_only && !tui->settings->user_only) {
		tui_say(tui, "Kernel mode needs privilege; run: sudo sysctl "
			     "kernel.perf_event_paranoid=1");
		return;
	}
	tui->settings->user_only = !tui->settings->user_only;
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
	struct frame *frame = history_at(&tui->history, key == ']'		     ? age - 1
							: tui->table->frame->span_ns ? age + 1
										     : 0);

	if (tui->host->timeline) {
		tui->paused = true;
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

static void toggle_screen(struct tui *tui, const struct screen *screen)
{
	tui_open_screen(tui, tui->screen == screen ? &screen_tasks : screen);
}

static void open_details(struct tui *tui, UNUSED int key)
{
	if (tui->screen != &screen_details)
		tui_select(tui, tui->selected);
	if (tui->viewport.followed)
		toggle_screen(tui, &screen_details);
	tui_apply(tui);
}

static void open_output(struct tui *tui, UNUSED int key)
{
	if (tui->host->output)
		toggle_screen(tui, &screen_output);
	else
		tui_say(tui, "No command was launched; start one with: pmtop -- COMMAND");
}

static void open_help(struct tui *tui, UNUSED int key)
{
	toggle_screen(tui, &screen_help);
}

static void go_back(struct tui *tui, UNUSED int key)
{
	if (tui->screen != &screen_tasks) {
		tui_open_screen(tui, &screen_tasks);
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

static void redraw(UNUSED struct tui *tui, UNUSED int key)
{
	terminal_reset();
}

const struct binding bindings[] = {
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
	{ { 'e' }, "e", "add or remove events", edit_events, true },
	{ { 'm' }, "m", "add a formula", ask_metric, false },
	{ { 'W' }, "W", "save set and settings", save, true },
	{ { '<', '>' }, "< >", "move the sort column", step_sort, false },
	{ { 'I', 'P', 'M', 'N' }, "I P M N", "by IPC, CPU, RSS, PID", letter_sort, false },
	{ { 'R' }, "R", "reverse the order", toggle, false },
	{ { 0 }, "Up Down", "select a row", NULL, false },
	{ { 0 }, "PgUp PgDn", "a page at a time", NULL, false },
	{ { 0 }, "Home End", "first or last row", NULL, false },
	{ { K_ENTER }, "Enter", "details of the row", open_details, false },
	{ { 'p' }, "p", "profile the row", open_profile, true },
	{ { 0 }, "+ -", "more or fewer samples", NULL, false },
	{ { 'H' }, "H", "threads", toggle_threads, false },
	{ { 't' }, "t", "process tree", toggle, false },
	{ { 'g' }, "g", "by command, user...", step_grouping, false },
	{ { '/' }, "/", "filter by name", ask_filter, false },
	{ { 'u' }, "u", "filter by user", ask_user, false },
	{ { 'i' }, "i", "hide idle rows", toggle, false },
	{ { 'c' }, "c", "command lines", toggle, false },
	{ { 'S' }, "S", "keep exited rows", toggle, false },
	{ { 'K' }, "K", "count kernel mode too", toggle_kernel, true },
	{ { 'd' }, "d", "refresh interval", ask_interval, false },
	{ { ' ' }, "Space", "pause", toggle_pause, false },
	{ { '[', ']' }, "[ ]", "back or on in time", step_time, false },
	{ { 'j' }, "j", "jump, in a replay", ask_time, false },
	{ { 'k' }, "k", "send a signal", ask_signal, true },
	{ { 'o' }, "o", "the command's output", open_output, false },
	{ { K_CONTROL('l') }, "Ctrl-L", "redraw", redraw, false },
	{ { '?', 'h', K_F1 }, "? h F1", "this help", open_help, false },
	{ { K_ESCAPE }, "Esc", "back; clear the filter", go_back, false },
	{ { 'q', K_F10 }, "q F10", "quit", ask_quit, false },
};

const size_t binding_count = ARRAY_SIZE(bindings);

void keys_dispatch(struct tui *tui, int key)
{
	for (const struct binding *binding = bindings; binding < bindings + binding_count;
	     binding++) {
		for (const int *bound = binding->keys; *bound; bound++) {
			if (*bound == key && binding->live_only && tui->host->timeline)
				tui_say(tui, "That key works on a live machine, not in a replay.");
			else if (*bound == key)
				binding->act(tui, key);
		}
	}
}
