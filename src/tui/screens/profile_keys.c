#include "tui/screens/profile_keys.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "tui/question.h"
#include "tui/screens/help.h"
#include "tui/widgets/timeline.h"

static void step_event(struct tui *tui, bool forward)
{
	const struct profile *profile = profile_shown(tui);
	size_t count = profile ? profile->layout->set->event_count : 0;

	for (size_t tried = 0; tried < count; tried++) {
		tui->profile->event = (profile_event(tui) + (forward ? 1 : count - 1)) % count;
		if (profile->layout->events[tui->profile->event].status == STATUS_OK)
			return;
	}
}

static void preview_search(struct tui *tui, const char *text)
{
	text_copy(tui->profile->search, sizeof(tui->profile->search), text);
}

static bool accept_search(struct tui *tui, const char *text, UNUSED struct error *error)
{
	preview_search(tui, text);
	return true;
}

static bool accept_export(struct tui *tui, const char *text, struct error *error)
{
	char typed[PROMPT_MAX];

	text_copy(typed, sizeof(typed), text);

	const char *name = text_trim(typed),
		   *home = text_starts(name, "~/") ? getenv("HOME") : NULL;

	if (!*name || !profile_shown(tui))
		return true;

	char *path = xasprintf("%s%s", home ? home : "", name + (home != NULL));
	const char *format =
		tui->backend->export_profile(profile_shown(tui), profile_event(tui), path, error);

	if (format)
		tui_say(tui, "Wrote %s, in the format %s.", path, format);
	free(path);
	return format;
}

static void open_help(struct tui *tui)
{
	static const struct {
		struct key_help key;
		enum key_use use;
	} all[] = {
		{ { "Views", "f", "flame graph" }, ANYWHERE },
		{ { "Views", "Enter", "callers and callees" }, ANYWHERE },
		{ { "Views", "a", "source lines" }, ANYWHERE },
		{ { "Views", "O", "off-CPU time, or back" }, LIVE_ONLY },
		{ { "Views", "p", "back to the table" }, LIVE_ONLY },
		{ { "Functions", "/ F3", "search" }, ANYWHERE },
		{ { "Functions", "< >", "another event" }, ANYWHERE },
		{ { "Functions", "i", "self or inclusive first" }, ANYWHERE },
		{ { "Functions", "+ -", "more or fewer samples" }, LIVE_ONLY },
		{ { "Flame graph", "Arrows, click", "select a frame" }, ANYWHERE },
		{ { "Flame graph", "z Z", "zoom to it, or out" }, ANYWHERE },
		{ { "Flame graph", "n", "next frame that matches" }, ANYWHERE },
		{ { "Flame graph", "c", "colour by a ratio" }, ANYWHERE },
		{ { "Flame graph", "b", "colour by change" }, ANYWHERE },
		{ { "Time", "Space", "pause" }, ANYWHERE },
		{ { "Time", "[ ]", "back or on in time" }, REPLAY_ONLY },
		{ { "Time", "{ }", "previous or next spike" }, REPLAY_ONLY },
		{ { "Time", "G", "graph another figure" }, REPLAY_ONLY },
		{ { "Time", "j", "jump" }, REPLAY_ONLY },
		{ { "Time", "r, drag", "add up a range" }, REPLAY_ONLY },
		{ { "Other", "x", "export the stacks" }, ANYWHERE },
		{ { "Other", "k F9", "send a signal" }, LIVE_ONLY },
		{ { "Other", "Esc", "back; clear the search" }, ANYWHERE },
		{ { "Other", "q F10", "quit" }, ANYWHERE },
	};
	struct key_help *keys = NULL;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (key_is_of_use(tui, all[i].use))
			APPEND(keys, count, all[i].key);
	help_open(tui, keys, count);
}

static bool is_ignored_in_replay(int key)
{
	return key >= 0x80 || !strchr(" []{}njmrG", key);
}

static bool live_key(struct tui *tui, int key)
{
	if (key == '+' || key == '=' || key == '-') {
		tui->rate_steps += key == '-' ? -1 : 1;
		tui_send_orders(tui);
	}
	tui->profile->paused ^= key == ' ';
	if (key == 'p')
		screen_return_to_tasks(tui);
	return key != 'k' && key != K_F9 && key != 'O';
}

static void toggle_baseline(struct tui *tui)
{
	struct profile_state *state = tui->profile;
	struct frame *dropped = state->baseline;

	state->baseline = !dropped && profile_shown(tui) ? frame_ref(state->frame) : NULL;
	frame_unref(dropped);
	tui_say(tui, state->baseline
			     ? "Baseline taken; the flame graph is coloured by change from it."
			     : "No baseline.");
}

bool profile_key(struct tui *tui, const struct input *input)
{
	static const struct question search = { .accept = accept_search,
						.preview = preview_search };
	static const struct question export = { .accept = accept_export };
	int key = input->key;

	if (timeline_mouse(tui, input))
		return true;
	if (key == '<' || key == '>')
		step_event(tui, key == '>');
	else if (key == 'b')
		toggle_baseline(tui);
	else if (key == '/' || key == K_F3 || key == K_F4)
		question_ask(tui, &search, "Search:", tui->profile->search);
	else if (key == 'x' && profile_shown(tui))
		question_ask(tui, &export, "Export to (NAME.pb.gz for pprof):", "pmtop.folded");
	else if (key == '?' || key == 'h' || key == K_F1)
		open_help(tui);
	else if (key == K_ESCAPE || key == 'q' || key == K_F10 || key == K_CONTROL('l'))
		return false;
	else
		return tui->replay ? is_ignored_in_replay(key) : live_key(tui, key);
	return true;
}
