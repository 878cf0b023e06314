#include "tui/screen.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

struct screen *screen_push(struct tui *tui, const struct screen_type *type)
{
	struct screen *screen = xcalloc(1, MAX(type->size, sizeof(*screen)));

	*screen = (struct screen){ .type = type,
				   .below = tui->screen,
				   .hints = tui->replay && type->replay_hints ? type->replay_hints
									      : type->hints };
	tui->screen = screen;
	return screen;
}

void screen_pop(struct tui *tui)
{
	struct screen *screen = tui->screen;

	if (screen->type->close)
		screen->type->close(tui, screen);
	tui->screen = screen->below;
	row_unref(screen->subject);
	free(screen);
}

void screen_return_to_tasks(struct tui *tui)
{
	while (tui->screen->below)
		screen_pop(tui);
}

struct screen *screen_open(struct tui *tui, const struct screen_type *type, struct row *subject)
{
	/* A screen that is about to close may hold the last reference. */
	struct row *held = subject ? row_ref(subject) : NULL;

	/* Back on the table, the row is still selected, wherever it has moved to. */
	if (held && held == tui_selected_row(tui))
		tui_select(tui, tui->lines.selected);
	screen_return_to_tasks(tui);
	screen_push(tui, type)->subject = held;
	return tui->screen;
}

void screen_toggle(struct tui *tui, const struct screen_type *type)
{
	if (screen_is(tui, type))
		screen_pop(tui);
	else
		type->open(tui, screen_subject(tui));
}

bool screen_is(const struct tui *tui, const struct screen_type *type)
{
	return tui->screen->type == type;
}

struct row *screen_subject(const struct tui *tui)
{
	for (const struct screen *screen = tui->screen; screen; screen = screen->below)
		if (screen->subject)
			return screen->subject;
	return tui_selected_row(tui);
}
