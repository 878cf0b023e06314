#include "tui/screens/command_output.h"

#include "tui/widgets/paint.h"

/* The scroll position counts lines back from the end of the output. */
static void draw(struct tui *tui, struct screen *screen)
{
	const struct scrollback *output = tui->backend->output;
	size_t height = (size_t)MAX(paint_height() - 2, 0), end = output->length, lines = 0;
	char text[2048];

	/* Count the lines first, so that a short output starts at the top of the screen. */
	while (lines <= screen->scroll + height && scrollback_previous(output, &end, text, 1))
		lines++;
	screen->scroll = MIN(screen->scroll, subtract_capped(lines, height));
	end = output->length;
	for (size_t i = 0; i < screen->scroll; i++)
		scrollback_previous(output, &end, text, 1);
	for (size_t line = MIN(lines, height);
	     line && scrollback_previous(output, &end, text, sizeof(text)); line--) {
		paint_line((int)line);
		paint_text(ATTR_PLAIN, text);
	}
	paint_line(0);
	paint_field(ATTR_BOLD | ATTR_UNDERLINE,
		    output->length ? "Output of the command" : "Output of the command: none yet",
		    -paint_width());
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	size_t count = tui->backend->output->length + 1;
	size_t from_top = subtract_capped(count - 1, screen->scroll);
	bool moved = screen_move(&from_top, count, (size_t)MAX(paint_height() - 2, 1), input->key);

	screen->scroll = count - 1 - from_top;
	return moved;
}

const struct screen_type output_screen = {
	.draw = draw,
	.key = key,
	.hints = "Esc back  Up/Down scroll  End follow  q quit",
};
