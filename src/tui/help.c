/* The keys, and what the signs in cells mean. */
#include "pmtop/tui/keys.h"
#include "pmtop/tui/paint.h"

#define ENTRY_WIDTH 39
#define LABEL_WIDTH 15

static void help_line(const struct tui *tui, int *line)
{
	int at = (*line)++ - (int)tui->scroll;

	paint_line(at < paint_height() - 1 ? at : -1);
}

static void draw_sign(const struct tui *tui, int *line, const char *sign, const char *meaning)
{
	help_line(tui, line);
	paint_field(ATTR_BOLD, sign, -8);
	paint_text(ATTR_PLAIN, meaning);
}

static void draw(struct tui *tui)
{
	size_t across = (size_t)MIN(MAX(paint_width() / ENTRY_WIDTH, 1), 3);
	size_t down = (binding_count + across - 1) / across;
	int line = 0;

	help_line(tui, &line);
	paint_text(ATTR_BOLD, PACKAGE_STRING ": keys");
	paint_text(ATTR_PLAIN, "   A click on a heading sorts. The manual is pmtop(1).");
	for (size_t first = 0; first < down; first++) {
		help_line(tui, &line);
		for (size_t i = first; i < binding_count; i += down) {
			paint_field(ATTR_BOLD | ATTR_ACCENT, bindings[i].label, -LABEL_WIDTH);
			paint_field(ATTR_PLAIN, bindings[i].help, LABEL_WIDTH - ENTRY_WIDTH);
		}
	}
	help_line(tui, &line);
	draw_sign(tui, &line, "~1.5G", "an estimate, scaled from the share of the time in COV%");
	draw_sign(tui, &line, ">1.5G", "a lower bound");
	for (enum status status = 0; status < STATUS_COUNT; status++)
		draw_sign(tui, &line, cell_sign(status),
			  status == STATUS_OK ? "the formula divides by 0" : status_reason(status));
	draw_sign(tui, &line, "dim", "a ratio from under 1 ms of CPU time");
	draw_sign(tui, &line, "yellow", "past a threshold that deserves a look");
	tui->scroll_limit = (size_t)MAX(line - paint_height() + 2, 1);
}

const struct screen screen_help = { draw, tui_scroll_key, NULL, "Esc back  Up/Down scroll" };
