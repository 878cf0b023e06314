#include "tui/screens/profile_state.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/profile_caption.h"
#include "pmtop/view/profile/symbol.h"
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

static void take_latest(struct tui *tui)
{
	struct profile_state *state = tui->profile;
	struct frame *frame =
		tui->replay ? tui->table->frame : tui->backend->sides[SIDE_PROFILE].frame;

	if (!frame || (state->paused && state->frame))
		return;
	frame_ref(frame);
	frame_unref(state->frame);
	state->frame = frame;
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
		uint64_t lead_ns =
			shown < tui->range.start ? state->frame->span_ns : tui->range.lead_ns;

		paint_format(ATTR_BOLD, " from %s",
			     number_local_time(
				     time,
				     subtract_capped(timespan_time_at(&replay->span,
								      MIN(shown, tui->range.start)),
						     lead_ns),
				     false));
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
	char text[SYMBOL_TEXT];

	paint_spaces(attributes, 2);
	paint_field(attributes, name ? symbol_shorten(name->symbol, width, text) : "FUNCTION",
		    -width);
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
	return paint_wrapped(ATTR_BOLD | ATTR_ACCENT,
			     symbol_shorten(symbol_label(name, label), 2 * paint_width(), text),
			     line, 4);
}

void profile_name_set(struct profile_name *held, const struct profile_name *name)
{
	xreplace(&held->symbol, name->symbol);
	xreplace(&held->object, name->object);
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
		if (text_equal(profile->functions[i].symbol, name->symbol) &&
		    text_equal(profile->functions[i].object, name->object))
			return &profile->functions[i];
	return NULL;
}
