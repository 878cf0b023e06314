/* The screen with the callers and the callees of one function. */
#include <math.h>
#include <stdlib.h>

#include "pmtop/view/profile/calls.h"
#include "pmtop/view/profile/inlined.h"
#include "tui/screens/assembly_view.h"
#include "tui/screens/profile_state.h"
#include "tui/screens/screens.h"
#include "tui/widgets/paint.h"

#define SHARE_WIDTH 7

/* Its list selects among the callers and then the callees, which are drawn as two. */
struct callers_screen {
	struct screen screen;
	struct profile_name function;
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
	struct cell cell = cell_of_number(percent);

	paint_cell(attributes, &cell, STYLE_PERCENT, SHARE_WIDTH);
}

static void draw_calls(const struct tui *tui, const struct list *list, const char *heading,
		       const struct calls *calls, uint64_t whole)
{
	paint_line(list->top - 1);
	paint_field(ATTR_UNDERLINE | ATTR_BOLD, "ALL%", SHARE_WIDTH);
	paint_field(ATTR_UNDERLINE | ATTR_BOLD, "OF IT%", SHARE_WIDTH);
	paint_format(ATTR_UNDERLINE | ATTR_BOLD, "  %s (%zu)", heading, calls->count);
	paint_pad_to(ATTR_UNDERLINE, paint_width());
	list_for_each(i, list) {
		const struct call *call = &calls->items[i];
		const struct profile_name *name = &profile_shown(tui)->names[call->name];
		unsigned attributes = i == list->selected		? ATTR_REVERSE
				      : profile_name_matches(tui, name) ? ATTR_MATCH
									: ATTR_PLAIN;

		draw_share(attributes, profile_percent(tui, call->weight));
		draw_share(attributes, whole ? 100 * (double)call->weight / (double)whole : NAN);
		profile_draw_name(attributes, name);
	}
}

static uint64_t own_weight(const struct profile *profile, const struct profile_name *name,
			   size_t slot)
{
	struct filled_profile filled = inlined_fill_in(profile);
	uint64_t weight = profile_find_function(&filled.profile, name)->counts[slot].weight;

	filled_profile_free(&filled);
	return weight;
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
	size_t slot = layout->events[profile_event(tui)].slot, callers = found.callers.count;
	uint64_t whole = found.function->inclusive[slot].weight;
	int room = end - line - 2;
	int middle = line + 2 +
		     (int)MIN(callers + 1,
			      (size_t)MAX(MAX(room / 2, room - (int)found.callees.count - 2), 0));

	paint_format(ATTR_PLAIN, "%s: %.1f%% self, %.1f%% inclusive  ",
		     layout->set->events[profile_event(tui)].name,
		     profile_percent(tui, own_weight(profile_shown(tui), &self->function, slot)),
		     profile_percent(tui, whole));
	paint_text(ATTR_DIM, self->function.object);
	list_show(&screen->list, callers + found.callees.count, 0, 0);

	size_t selected = screen->list.selected;
	struct list above = { .selected = selected < callers ? selected : NO_INDEX };
	struct list below = { .selected = selected < callers ? NO_INDEX : selected - callers };

	list_show(&above, callers, line + 3, middle - line - 3);
	list_show(&below, found.callees.count, middle + 2, end - middle - 2);
	draw_calls(tui, &above, "CALLERS", &found.callers, whole);
	draw_calls(tui, &below, "CALLEES", &found.callees, whole);
	free(found.callers.items);
	free(found.callees.items);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct callers_screen *self = (struct callers_screen *)screen;
	struct neighbours found = find_neighbours(tui, self);
	size_t callers = found.callers.count, count = callers + found.callees.count;
	size_t selected = screen->list.selected;
	bool handled = true;

	if (input->key == K_ENTER && selected < count) {
		const struct call *call = selected < callers
						  ? &found.callers.items[selected]
						  : &found.callees.items[selected - callers];
		const struct profile_name *name = &profile_shown(tui)->names[call->name];

		/* A command or a mark is no function. */
		if (*name->object)
			callers_open(tui, name);
	} else if (input->key == 'a') {
		source_view_open(tui, &self->function);
	} else if (input->key == 'A') {
		assembly_view_open(tui, &self->function);
	} else {
		handled = list_select(&screen->list, count, input);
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
	.hints = "? help  Enter follow  a source  A assembly  <> event  Esc back",
};

void callers_open(struct tui *tui, const struct profile_name *function)
{
	profile_name_set(&((struct callers_screen *)screen_push(tui, &callers_screen))->function,
			 function);
}
