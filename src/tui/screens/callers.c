#include "tui/screens/callers.h"

#include <math.h>
#include <stdlib.h>

#include "pmtop/view/profile/calls.h"
#include "tui/screens/profile_keys.h"
#include "tui/screens/profile_state.h"
#include "tui/screens/source_view.h"
#include "tui/widgets/paint.h"

#define SHARE_WIDTH 7

struct callers_screen {
	struct screen screen;
	struct profile_name function;
	size_t selected; /* among the callers and then the callees */
};

struct neighbours {
	const struct profile_function *function; /* NULL if this profile has no samples of it */
	struct calls callers, callees;
};

static struct neighbours find_neighbours(const struct tui *tui, const struct callers_screen *self)
{
	const struct profile *profile = profile_shown(tui);
	struct neighbours found = { .function = profile_find_function(profile, &self->function) };

	if (found.function) {
		found.callers = calls_into(profile, profile_event(tui), found.function->name);
		found.callees = calls_from(profile, profile_event(tui), found.function->name);
	}
	return found;
}

static void draw_share(unsigned attributes, double percent)
{
	char number[NUMBER_TEXT];

	paint_field(attributes,
		    cell_format(&(struct cell){ .status = STATUS_OK, .value = percent },
				STYLE_PERCENT, number),
		    SHARE_WIDTH);
}

/* A heading and as many calls as fit in the lines from `line` to `end`. */
struct section {
	const char *heading;
	const struct calls *calls;
	size_t selected; /* may be past its calls */
	int line, end;
};

static void draw_section(const struct tui *tui, const struct section *section, uint64_t whole)
{
	int line = section->line;
	size_t height = (size_t)MAX(section->end - line - 1, 1), count = section->calls->count;

	paint_line(line++);
	paint_field(ATTR_UNDERLINE | ATTR_BOLD, "ALL%", SHARE_WIDTH);
	paint_field(ATTR_UNDERLINE | ATTR_BOLD, "OF IT%", SHARE_WIDTH);
	paint_format(ATTR_UNDERLINE | ATTR_BOLD, "  %s (%zu)", section->heading, count);
	paint_spaces(ATTR_UNDERLINE, paint_width() - paint_column());
	for (size_t i = section->selected < count ? subtract_capped(section->selected + 1, height)
						  : 0;
	     i < count && line < section->end; i++) {
		const struct call *call = &section->calls->items[i];
		const struct profile_name *name = &profile_shown(tui)->names[call->name];
		unsigned attributes = i == section->selected		? ATTR_REVERSE
				      : profile_name_matches(tui, name) ? ATTR_MATCH
									: ATTR_PLAIN;

		paint_line(line++);
		draw_share(attributes, profile_percent(tui, call->weight));
		draw_share(attributes, whole ? 100 * (double)call->weight / (double)whole : NAN);
		profile_draw_name(attributes, name);
	}
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct callers_screen *self = (struct callers_screen *)screen;
	int line = profile_draw_header(tui), end = paint_height() - 1;
	struct neighbours found = find_neighbours(tui, self);

	line += profile_draw_subject(&self->function, line);
	paint_line(line);
	if (!found.function) {
		paint_text(ATTR_DIM, "It has no samples here.");
		return;
	}

	const struct layout *layout = profile_shown(tui)->layout;
	size_t slot = layout->events[profile_event(tui)].slot;
	uint64_t whole = found.function->inclusive[slot].weight;
	int room = end - line - 2;
	int middle = line + 2 +
		     (int)MIN(found.callers.count + 1,
			      (size_t)MAX(MAX(room / 2, room - (int)found.callees.count - 2), 0));

	paint_format(ATTR_PLAIN, "%s: %.1f%% self, %.1f%% inclusive  ",
		     layout->set->events[profile_event(tui)].name,
		     profile_percent(tui, found.function->counts[slot].weight),
		     profile_percent(tui, whole));
	paint_text(ATTR_DIM, self->function.object);
	self->selected =
		MIN(self->selected, subtract_capped(found.callers.count + found.callees.count, 1));
	draw_section(
		tui,
		&(struct section){ "CALLERS", &found.callers, self->selected, line + 2, middle },
		whole);
	draw_section(tui,
		     &(struct section){ "CALLEES", &found.callees,
					self->selected - found.callers.count, middle + 1, end },
		     whole);
	free(found.callers.items);
	free(found.callees.items);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct callers_screen *self = (struct callers_screen *)screen;
	struct neighbours found = find_neighbours(tui, self);
	size_t callers = found.callers.count, count = callers + found.callees.count;
	bool handled = true;

	if (input->key == K_ENTER && self->selected < count) {
		const struct call *call = self->selected < callers
						  ? &found.callers.items[self->selected]
						  : &found.callees.items[self->selected - callers];
		const struct profile_name *name = &profile_shown(tui)->names[call->name];

		/* A command or a mark is no function. */
		if (*name->object)
			callers_open(tui, name);
	} else if (input->key == 'a') {
		source_view_open(tui, &self->function);
	} else {
		handled =
			screen_move(&self->selected, count, (size_t)paint_height() / 2, input->key);
	}
	free(found.callers.items);
	free(found.callees.items);
	return handled || profile_key(tui, input);
}

static void close_callers(UNUSED struct tui *tui, struct screen *screen)
{
	profile_name_free(&((struct callers_screen *)screen)->function);
}

static const struct screen_type callers_screen = {
	.size = sizeof(struct callers_screen),
	.draw = draw,
	.key = key,
	.close = close_callers,
	.hints = "? help  Enter follow  a source  <> event  Esc back",
};

void callers_open(struct tui *tui, const struct profile_name *function)
{
	profile_name_set(&((struct callers_screen *)screen_push(tui, &callers_screen))->function,
			 function);
}
