/* The launched command's output. It scrolls from the end. */
#include "pmtop/tui/paint.h"
#include "pmtop/tui/state.h"

static void draw(struct tui *tui)
{
	const struct scrollback *output = tui->host->output;
	size_t height = (size_t)MAX(paint_height() - 2, 0), end = output->length, lines = 0;
	char text[2048];

	/* Counting first puts a short output at the top. */
	while (lines <= tui->scroll + height && scrollback_previous(output, &end, text, 1))
		lines++;
	tui->scroll = MIN(tui->scroll, subtract_capped(lines, height));
	end = output->length;
	for (size_t i = 0; i < tui->scroll; i++)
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

static bool key(struct tui *tui, const struct input *input)
{
	size_t count = tui->host->output->length + 1;
	size_t from_top = subtract_capped(count - 1, tui->scroll);
	bool moved = tui_move(&from_top, count, (size_t)MAX(paint_height() - 2, 1), input->key);

	tui->scroll = count - 1 - from_top;
	return moved;
}

const struct screen screen_output = { draw, key, NULL,
				      "Esc back  Up/Down scroll  End follow  q quit" };
