#include "tui/screen.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "tui/widgets/paint.h"

struct screen *screen_push(struct tui *tui, const struct screen_type *type)
{
	struct screen *screen = xcalloc(1, MAX(type->size, sizeof(*screen)));

	*screen = (struct screen){ .type = type, .below = tui->screen, .hints = type->hints };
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
		tui_select(tui, tui->selected);
	screen_return_to_tasks(tui);
	screen_push(tui, type)->subject = held;
	return tui->screen;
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

bool screen_move(size_t *position, size_t count, size_t page, int key)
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

bool screen_scroll_key(UNUSED struct tui *tui, struct screen *screen, const struct input *input)
{
	return screen_move(&screen->scroll, screen->scroll_limit, (size_t)paint_height() / 2,
			   input->key);
}

void screen_reveal(struct screen *screen, size_t index, size_t height)
{
	screen->scroll = MAX(MIN(screen->scroll, index), subtract_capped(index + 1, height));
}
