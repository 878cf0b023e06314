#include "tui/screens/profile_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/profile_sum.h"
#include "pmtop/view/profile/profile_caption.h"
#include "pmtop/view/profile/symbol.h"
#include "tui/question.h"
#include "tui/screens/fetch_question.h"
#include "tui/screens/help.h"
#include "tui/widgets/paint.h"
#include "tui/widgets/timeline.h"

#define OBJECT_WIDTH_MAX 24

const struct profile *profile_shown(const struct tui *tui)
{
	return tui->profile->frame ? tui->profile->frame->profile : NULL;
}

size_t profile_event(const struct tui *tui)
{
	const struct profile *profile = profile_shown(tui);

	return tui->profile->event < profile->layout->set->event_count ? tui->profile->event
								       : profile->lead;
}

static struct frame *without_inlined(const struct frame *recorded)
{
	struct frame *frame = frame_new(recorded->layout);
	struct profile_sum sum = { .figures.detail.no_inline = true };

	frame->time_ns = recorded->time_ns;
	frame->position = recorded->position;
	frame->span_ns = recorded->span_ns;
	profile_sum_add(&sum, recorded->profile);
	frame->profile = profile_sum_report(&sum, false);
	profile_sum_clear(&sum);
	return frame;
}

static void take_latest(struct tui *tui)
{
	struct profile_state *state = tui->profile;
	struct frame *frame =
		tui->replay ? tui->table->frame : tui->backend->sides[SIDE_PROFILE].frame;

	if (!frame || (state->paused && state->frame) || frame == state->recorded)
		return;

	bool flattens = tui->replay && tui->backend->no_inline && frame->profile;

	frame_unref(state->recorded);
	state->recorded = flattens ? frame_ref(frame) : NULL;
	frame = flattens ? without_inlined(frame) : frame_ref(frame);
	frame_unref(state->frame);
	state->frame = frame;
}

uint64_t profile_start_ns(const struct tui *tui)
{
	const struct frame *frame = tui->profile->frame;

	if (!tui->replay || !tui->range.start)
		return subtract_capped(frame->time_ns, frame->profile->span_ns);
	return subtract_capped(
		timespan_time_at(&tui->replay->span, MIN(frame->position, tui->range.start)),
		frame->position < tui->range.start ? frame->span_ns : tui->range.lead_ns);
}

static void draw_title(const struct tui *tui)
{
	const struct profile_state *state = tui->profile;
	const struct tui_replay *replay = tui->replay;
	char time[NUMBER_TEXT];

	paint_line(0);
	paint_text(ATTR_BOLD, state->title);
	if (replay && tui->range.start) {
		uint64_t shown = state->frame->position;

		paint_format(ATTR_BOLD, " from %s",
			     number_local_time(time, profile_start_ns(tui), false));
		paint_format(ATTR_BOLD, " to %s",
			     number_local_time(
				     time,
				     timespan_time_at(&replay->span, MAX(shown, tui->range.start)),
				     false));
	} else if (replay) {
		paint_format(ATTR_BOLD, " at %s",
			     number_local_time(time, state->frame->time_ns, false));
	}
	paint_text(ATTR_BOLD, ": ");
	if (replay ? tui->paused : state->paused) {
		paint_text(ATTR_REVERSE | ATTR_WARN, "PAUSED");
		paint_text(ATTR_PLAIN, " ");
	}
}

int profile_draw_header(struct tui *tui)
{
	const struct profile_state *state = tui->profile;
	const struct error *failure = &tui->backend->sides[SIDE_PROFILE].failure;
	char text[CAPTION_MAX];
	int line = 1;

	take_latest(tui);
	profile_export_finish(tui, false);
	draw_title(tui);

	const struct profile *profile = profile_shown(tui);

	if (profile)
		profile_caption_status(profile, text);
	paint_text(profile ? ATTR_PLAIN : ATTR_DIM, profile	    ? text
						    : state->frame  ? "this interval has none"
						    : failure->kind ? ""
								    : "attaching");
	if (tui->replay)
		line = timeline_draw(tui);
	if (failure->kind)
		line += 1 + paint_wrapped(ATTR_FAULT, failure->text, line + 1, 6);
	for (size_t i = 0;
	     profile && line < paint_height() / 3 && profile_caption_note(profile, i, text); i++)
		line += paint_wrapped(ATTR_WARN, text, line, 2);
	return line;
}

bool profile_name_matches(const struct tui *tui, const struct profile_name *name)
{
	const char *search = tui->profile->search;

	return *search && (strcasestr(name->symbol, search) ||
			   strcasestr(symbol_object_name(name->object), search));
}

double profile_percent(const struct tui *tui, uint64_t weight)
{
	const struct profile *profile = profile_shown(tui);
	uint64_t whole = profile->totals[profile->layout->events[profile_event(tui)].slot].weight;

	return whole ? 100 * (double)weight / (double)whole : NAN;
}

void profile_draw_name(unsigned attributes, const struct profile_name *name)
{
	int room = paint_width() - paint_column() - 3;
	int object_width = MIN(room / 4, OBJECT_WIDTH_MAX), width = MAX(room - object_width, 1);
	int end = paint_column() + 2 + width;
	const char *mark = name && name->inlined ? INLINED_MARK : "";
	char text[SYMBOL_TEXT];

	paint_spaces(attributes, 2);
	paint_text(attributes, symbol_shorten(name ? name->symbol : "FUNCTION",
					      MAX(width - text_width(mark), 1), text));
	paint_text(attributes ? attributes : ATTR_DIM, mark);
	paint_pad_to(attributes, end);
	paint_spaces(attributes, 1);
	paint_field(attributes ? attributes : ATTR_DIM,
		    name ? symbol_shorten(symbol_object_name(name->object), object_width, text)
			 : "OBJECT",
		    -object_width);
}

int profile_draw_subject(const struct profile_name *name, int line)
{
	char label[SYMBOL_TEXT], text[SYMBOL_TEXT];

	/* Wrapping leaves part of each line empty. */
	AUTO_FREE char *marked = xasprintf(
		"%s%s", symbol_shorten(symbol_label(name, label), 2 * paint_width(), text),
		name->inlined ? INLINED_MARK : "");

	return paint_wrapped(ATTR_BOLD | ATTR_ACCENT, marked, line, 4);
}

void profile_name_set(struct profile_name *held, const struct profile_name *name)
{
	xreplace(&held->symbol, name->symbol);
	xreplace(&held->object, name->object);
	held->inlined = name->inlined;
}

void profile_name_free(struct profile_name *held)
{
	free(held->symbol);
	free(held->object);
	*held = (struct profile_name){ 0 };
}

const struct profile_function *profile_find_function(const struct profile *profile,
						     const struct profile_name *name)
{
	for (size_t i = 0; profile && i < profile->count; i++)
		if (profile->functions[i].inlined == name->inlined &&
		    text_equal(profile->functions[i].symbol, name->symbol) &&
		    text_equal(profile->functions[i].object, name->object))
			return &profile->functions[i];
	return NULL;
}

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

static const struct key_help keys[] = {
	{ "Views", "f", "flame graph", ANYWHERE },
	{ "Views", "Enter", "callers and callees", ANYWHERE },
	{ "Views", "a", "source lines", ANYWHERE },
	{ "Views", "A", "assembly", ANYWHERE },
	{ "Views", "O", "off-CPU time, or back", LIVE_ONLY },
	{ "Views", "p", "back to the table", LIVE_ONLY },
	{ "Functions", "/ F3", "search", ANYWHERE },
	{ "Functions", "< >", "another event", ANYWHERE },
	{ "Functions", "i", "self or inclusive first", ANYWHERE },
	{ "Functions", "+ -", "more or fewer samples", LIVE_ONLY },
	{ "Functions", "F", "fetch debug files", LIVE_ONLY },
	{ "Flame graph", "Arrows, click", "select a frame", ANYWHERE },
	{ "Flame graph", "z Z", "zoom to it, or out", ANYWHERE },
	{ "Flame graph", "n", "next frame that matches", ANYWHERE },
	{ "Flame graph", "c", "colour by a ratio", ANYWHERE },
	{ "Flame graph", "b", "colour by change", ANYWHERE },
	{ "Assembly", "n N", "next hottest, or back", ANYWHERE },
	{ "Time", "Space", "pause", ANYWHERE },
	{ "Time", "[ ]", "back or on in time", REPLAY_ONLY },
	{ "Time", "{ }", "previous or next spike", REPLAY_ONLY },
	{ "Time", "G", "graph another figure", REPLAY_ONLY },
	{ "Time", "j", "jump", REPLAY_ONLY },
	{ "Time", "r, drag", "add up a range", REPLAY_ONLY },
	{ "Other", "x", "export the stacks", ANYWHERE },
	{ "Other", "k F9", "send a signal", LIVE_ONLY },
	{ "Other", "Esc", "back; clear the search", ANYWHERE },
	{ "Other", "q F10", "quit", ANYWHERE },
};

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
	if (key == 'F')
		fetch_question_ask(tui);
	if (key == 'p')
		screen_return_to_tasks(tui);
	return key != 'k' && key != K_F9 && key != 'O';
}

static void toggle_baseline(struct tui *tui)
{
	struct profile_state *state = tui->profile;
	struct frame *dropped = state->baseline;

	if (!dropped && !tui->replay && profile_shown(tui) && profile_shown(tui)->lacks_inlined) {
		tui_say(tui,
			"Inlined functions are still being read; take the baseline after that.");
		return;
	}
	state->baseline = !dropped && profile_shown(tui) ? frame_ref(state->frame) : NULL;
	frame_unref(dropped);
	tui_say(tui, state->baseline
			     ? "Baseline taken; the flame graph is coloured by change from it."
			     : "No baseline.");
}

bool profile_key(struct tui *tui, const struct input *input)
{
	static const struct question search = { .preview = preview_search };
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
		profile_export_ask(tui);
	else if (key == '?' || key == 'h' || key == K_F1)
		help_open(tui, keys, ARRAY_SIZE(keys));
	else if (key == K_ESCAPE || key == 'q' || key == K_F10 || key == K_CONTROL('l'))
		return false;
	else
		return tui->replay ? is_ignored_in_replay(key) : live_key(tui, key);
	return true;
}
