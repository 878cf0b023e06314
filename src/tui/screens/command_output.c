/* The screen with the launched command's output. */
#include "tui/screens/screens.h"
#include "tui/widgets/paint.h"

/* Here the list's `first` counts lines back from the end of the output. */
static void draw(struct tui *tui, struct screen *screen)
{
	const struct scrollback *output = tui->backend->output;
	struct list *list = &screen->list;
	size_t end = output->length, lines = 0;
	char text[2048];

	list_begin(list, 1);
	list->whole_pages = true;
	/* Count the lines first, so that a short output starts at the top of the screen. */
	while (lines <= list->first + list->height && scrollback_previous(output, &end, text, 1))
		lines++;
	list->first = MIN(list->first, subtract_capped(lines, list->height));
	end = output->length;
	for (size_t i = 0; i < list->first; i++)
		scrollback_previous(output, &end, text, 1);
	for (size_t line = MIN(lines, list->height);
	     line && scrollback_previous(output, &end, text, sizeof(text)); line--) {
		paint_line((int)line);
		paint_text(ATTR_PLAIN, text);
	}
	paint_line(0);
	paint_field(ATTR_BOLD | ATTR_UNDERLINE,
		    output->length ? "Output of the command" : "Output of the command: none yet",
		    -paint_width());
}

static bool key(UNUSED struct tui *tui, struct screen *screen, const struct input *input)
{
	int steps = list_steps(&screen->list, input->key);

	screen->list.first = (size_t)MAX((int64_t)screen->list.first - steps, 0);
	return steps;
}

static void open_screen(struct tui *tui, UNUSED struct row *row)
{
	if (tui->backend->output)
		screen_open(tui, &output_screen, NULL);
	else
		tui_say(tui, "No command was launched; start one with: pmtop -- COMMAND");
}

const struct screen_type output_screen = {
	.open = open_screen,
	.draw = draw,
	.key = key,
	.hints = "Esc back  Up/Down scroll  End follow  q quit",
};
