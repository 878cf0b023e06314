#include "tui/keys.h"

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/setting.h"
#include "pmtop/tui/terminal.h"
#include "pmtop/view/table/caption.h"
#include "tui/ask.h"
#include "tui/screens/help.h"
#include "tui/screens/screens.h"
#include "tui/widgets/timeline.h"

struct binding {
	int keys[10]; /* ends at the first 0 */
	struct key_help help;
	/* It does one of these; or neither, where a screen or a setting has the key. */
	void (*act)(struct tui *tui, int key);
	const struct screen_type *toggles;
};

/* It passes over the sets that can't be counted here. */
static void step_set(struct tui *tui, int key)
{
	const struct setlist *sets = tui->backend->sets;
	size_t index = (size_t)MAX(setlist_find(sets, tui->settings->set), 0);

	for (size_t tried = 1; tried < sets->count; tried++) {
		index = (index + (key == K_LEFT || key == K_BACK_TAB ? sets->count - 1 : 1)) %
			sets->count;
		if (tui_can_count(tui, sets->items[index])) {
			tui_choose_set(tui, index);
			return;
		}
	}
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

static void explain_sort(struct tui *tui, UNUSED int key)
{
	char meaning[CAPTION_MAX];

	caption_column(tui->table, tui->table->sort, meaning);
	tui_say(tui, "%s", meaning);
}

static void step_figure(struct tui *tui, UNUSED int key)
{
	const struct columns *columns = &tui->table->columns;
	size_t index = (size_t)(tui_figure(tui) - columns->items);

	do
		index = (index + 1) % columns->count;
	while (columns->items[index].hidden ||
	       !column_is_figure(&columns->items[index], tui->table->frame->layout));
	text_copy(tui->figure, sizeof(tui->figure), columns->items[index].name);
}

static void show_notices(struct tui *tui, UNUSED int key)
{
	char note[CAPTION_MAX];

	tui->notices.count = 0;
	if (!caption_note(tui->table, 0, note))
		tui_say(tui, "There is no notice.");
}

static void toggle_threads(struct tui *tui, UNUSED int key)
{
	if (tui->replay && !tui->latest->threads && tui->settings->by != BY_THREAD) {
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
	tui->lines.selected = 0;
	tui_apply(tui);
}

static void toggle_pause(struct tui *tui, UNUSED int key)
{
	tui->paused = !tui->paused;
	tui_apply(tui);
}

static void step_history(struct tui *tui, bool forward)
{
	size_t age = history_age_of(tui->history, tui->table->frame);

	if (forward && (!tui->paused || age <= 1)) {
		tui->paused = false;
		tui_present(tui, tui->latest);
		return;
	}

	struct frame *frame = history_frame(tui->history, forward		       ? age - 1
							  : tui->table->frame->span_ns ? age + 1
										       : 0);

	tui->paused |= frame != NULL;
	if (frame)
		tui_present(tui, frame);
	else
		tui_say(tui,
			"This is the oldest interval kept; to keep more, record with -w FILE.");
	frame_unref(frame);
}

static void step_time(struct tui *tui, int key)
{
	if (!tui->replay) {
		step_history(tui, key == ']');
		return;
	}
	tui->paused = true;
	tui_send_orders(tui);
	tui->replay->step(tui->replay, key == ']');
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
	AUTO_FREE char *path = tui->backend->save(tui->backend, &error);

	if (path)
		tui_say(tui, "Saved set %s and the settings to %s", tui_current_set(tui)->name,
			path);
	else
		tui_complain(tui, &error);
}

static void toggle_baseline(struct tui *tui, UNUSED int key)
{
	if (tui->baseline) {
		baseline_free(tui->baseline);
		tui->baseline = NULL;
		return;
	}
	if (frame_is_total(tui->table->frame)) {
		tui_say(tui, "A baseline is of intervals, not of a range; r ends the range.");
		return;
	}
	tui->baseline = baseline_new(tui->history, tui->table->frame);
	if (tui->baseline)
		baseline_follow(tui->baseline, tui->table);
	else
		tui_say(tui, "Nothing has been counted yet; wait for a refresh.");
}

static void redraw(UNUSED struct tui *tui, UNUSED int key)
{
	terminal_reset();
}

static void as_in_htop(struct tui *tui, int key)
{
	keys_dispatch(tui, key == K_F4 ? '/' : 't');
}

#define FIND "Find a row"
#define WHY "Learn why"
#define COUNT "What is counted"
#define ROWS "Rows and columns"
#define TIME "Time"
#define OTHER "Other"

/* In the order of the help. A row without text there takes that of the setting with its key. */
/* clang-format off */
static const struct binding bindings[] = {
	{ .help = { FIND, "Up Down", "select a row", ANYWHERE } },
	{ .help = { FIND, "PgUp PgDn", "a page at a time", ANYWHERE } },
	{ .help = { FIND, "Home End", "first or last row", ANYWHERE } },
	{ { '<', '>' }, { FIND, "< >", "move the sort column", ANYWHERE }, .act = step_sort },
	{ { K_F6 }, { FIND, "F6", "choose it from a list", ANYWHERE }, .toggles = &sort_screen },
	{ { 'I', 'P', 'M', 'N' }, { FIND, "I P M N", "by IPC, CPU, RSS, PID", ANYWHERE },
	  .act = letter_sort },
	{ .help = { FIND, "R", NULL, ANYWHERE } },
	{ { K_F3 }, { FIND, "F3", "search", ANYWHERE }, .act = ask_search },
	{ { K_F4 }, { FIND, "/ F4", NULL, ANYWHERE }, .act = as_in_htop },
	{ .help = { FIND, "u", NULL, ANYWHERE } },

	{ { K_ENTER }, { WHY, "Enter", "why, details and charts", ANYWHERE },
	  .toggles = &details_screen },
	{ { 'w' }, { WHY, "w", "what the row waits for", ANYWHERE }, .toggles = &waits_screen },
	{ { 'y' }, { WHY, "y", "its system calls", ANYWHERE }, .toggles = &syscalls_screen },
	{ { 'T' }, { WHY, "T", "its top-down tree", LIVE_ONLY }, .toggles = &topdown_screen },
	{ { 'p' }, { WHY, "p", "profile it", LIVE_ONLY }, .act = profile_open },
	{ { 'O' }, { WHY, "O", "its off-CPU stacks", LIVE_ONLY }, .act = profile_off_cpu },
	{ { 'b' }, { WHY, "b", "change from a baseline", ANYWHERE }, .act = toggle_baseline },
	{ { 'x' }, { WHY, "x", "explain the sort column", ANYWHERE }, .act = explain_sort },
	{ { '!' }, { WHY, "!", "the notices in full", ANYWHERE }, .act = show_notices },

	{ { K_LEFT, K_RIGHT, K_TAB, K_BACK_TAB },
	  { COUNT, "Left Right Tab", "previous or next set", LIVE_ONLY }, .act = step_set },
	{ { '1', '2', '3', '4', '5', '6', '7', '8', '9' },
	  { COUNT, "1-9", "set by number", LIVE_ONLY }, .act = number_set },
	{ { 'e', K_F2 }, { COUNT, "e F2", "events and metrics", LIVE_ONLY }, .act = events_open },
	{ { 'm' }, { COUNT, "m", "add a formula", ANYWHERE }, .act = ask_metric },
	{ .help = { COUNT, "K", NULL, LIVE_ONLY } },
	{ { 'W' }, { COUNT, "W", "save set and settings", LIVE_ONLY }, .act = save },

	{ { 'g' }, { ROWS, "g", "group by command, user", ANYWHERE }, .act = step_row_kind },
	{ { 'H' }, { ROWS, "H", "threads", ANYWHERE }, .act = toggle_threads },
	{ { K_F5 }, { ROWS, "t F5", NULL, ANYWHERE }, .act = as_in_htop },
	{ .help = { ROWS, "i", NULL, ANYWHERE } },
	{ .help = { ROWS, "S", NULL, ANYWHERE } },
	{ .help = { ROWS, "c", NULL, ANYWHERE } },
	{ .help = { ROWS, ", .", "scroll command lines", ANYWHERE } },
	{ .help = { ROWS, "#", NULL, ANYWHERE } },

	{ { ' ' }, { TIME, "Space", "pause", ANYWHERE }, .act = toggle_pause },
	{ { '[', ']' }, { TIME, "[ ]", "back or on in time", ANYWHERE }, .act = step_time },
	{ { '{', '}', 'n' }, { TIME, "{ } n", "previous or next spike", REPLAY_ONLY },
	  .act = timeline_go_to_spike },
	{ { 'j' }, { TIME, "j", "jump", REPLAY_ONLY }, .act = ask_time },
	{ { 'r' }, { TIME, "r", "add up a range", REPLAY_ONLY }, .act = timeline_toggle_range },
	{ { 'G' }, { TIME, "G", "graph another figure", ANYWHERE }, .act = step_figure },
	{ .help = { TIME, "d", NULL, ANYWHERE } },

	{ { 'k', K_F9 }, { OTHER, "k F9", "send a signal", LIVE_ONLY }, .act = ask_signal },
	{ { 'o' }, { OTHER, "o", "the command's output", LIVE_ONLY }, .toggles = &output_screen },
	{ { K_CONTROL('l') }, { OTHER, "Ctrl-L", "redraw", ANYWHERE }, .act = redraw },
	{ { '?', 'h', K_F1 }, { OTHER, "? h F1", "this help", ANYWHERE }, .act = toggle_help },
	{ { K_ESCAPE }, { OTHER, "Esc", "back; clear the filter", ANYWHERE }, .act = go_back },
	{ { 'q', K_F10 }, { OTHER, "q F10", "quit", ANYWHERE }, .act = quit },
};
/* clang-format on */

static void toggle_help(struct tui *tui, UNUSED int key)
{
	struct key_help keys[ARRAY_SIZE(bindings)];

	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		keys[i] = bindings[i].help;
		settings_for_each(setting)
			if (!keys[i].text && setting->key == *keys[i].label)
				keys[i].text = setting->key_help;
	}
	if (screen_is(tui, &help_screen))
		screen_pop(tui);
	else
		help_open(tui, keys, ARRAY_SIZE(keys));
}

static bool works_here(struct tui *tui, enum key_use use)
{
	if (key_is_of_use(tui, use))
		return true;
	tui_say(tui, use == LIVE_ONLY ? "That key works on a live machine, not in a replay."
				      : "That key needs a recording (-w, then -r); [ and ] step "
					"through recent intervals.");
	return false;
}

static void change_setting(struct tui *tui, const struct setting *setting)
{
	bool kernel_refused = tui->latest->layout->user_only && !tui->settings->user_only;

	if (setting->prompt) {
		ask_setting(tui, setting);
	} else if (setting->offset == offsetof(struct settings, user_only) && kernel_refused) {
		tui_say(tui,
			"Kernel mode needs privilege; run: %ssysctl kernel.perf_event_paranoid=1",
			advice_sudo());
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
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++) {
		for (const int *bound = bindings[i].keys; *bound; bound++) {
			if (*bound != key || !works_here(tui, bindings[i].help.use))
				continue;
			if (bindings[i].toggles)
				screen_toggle(tui, bindings[i].toggles);
			else
				bindings[i].act(tui, key);
		}
	}
	settings_for_each(setting)
		if (key && setting->key == key &&
		    works_here(tui, setting->restarts ? LIVE_ONLY : ANYWHERE))
			change_setting(tui, setting);
}
