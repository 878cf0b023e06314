#include "pmtop/tui/help.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/tui/paint.h"

#define ENTRY_WIDTH 39
#define LABEL_WIDTH 15

struct help_screen {
	struct screen screen;
	struct key_help *keys;
	size_t count;
};

static void help_line(const struct screen *screen, int *line)
{
	int at = (*line)++ - (int)screen->scroll;

	paint_line(at < paint_height() - 1 ? at : -1);
}

static void draw_sign(const struct screen *screen, int *line, const char *sign, const char *meaning)
{
	help_line(screen, line);
	paint_field(ATTR_BOLD, sign, -MAX(8, text_width(sign) + 1));
	paint_text(ATTR_PLAIN, meaning);
}

static void draw_table_signs(const struct screen *screen, int *line)
{
	draw_sign(screen, line, "~1.5G", "an estimate, scaled from the share of the time in COV%");
	draw_sign(screen, line, ">1.5G", "a lower bound");
	draw_sign(screen, line, "<1.5G",
		  "summed memory, in which shared pages count more than once");
	for (enum status status = 0; status < STATUS_COUNT; status++)
		draw_sign(screen, line, cell_sign(status),
			  status == STATUS_OK ? "the formula divides by 0" : status_reason(status));
	draw_sign(screen, line, "dim", "a ratio from under 1 ms of CPU time");
	draw_sign(screen, line, "yellow", "past a threshold that deserves a look");
}

static void draw_profile_signs(const struct screen *screen, int *line)
{
	draw_sign(screen, line, "INCL%", "a function's share with all that it calls");
	draw_sign(screen, line, SYMBOL_CUT,
		  "the rest of the stack was too deep, or could not be followed");
	draw_sign(screen, line, SYMBOL_PRUNED, "callers that were too rare to keep");
	draw_sign(screen, line, SYMBOL_UNSAMPLED, "long waits at whose start no stack was taken");
	draw_sign(screen, line, "[file]", "code in that file that has no name");
	draw_sign(screen, line, "dim", "a value from too few samples");
}

static void draw(struct tui *tui, struct screen *screen)
{
	const struct help_screen *self = (struct help_screen *)screen;
	size_t across = (size_t)MIN(MAX(paint_width() / ENTRY_WIDTH, 1), 3);
	size_t down = (self->count + across - 1) / across;
	int line = 0;

	help_line(screen, &line);
	paint_text(ATTR_BOLD, PACKAGE_STRING ": keys");
	paint_format(ATTR_PLAIN, "   %sThe manual is pmtop(1).",
		     tui->profile ? "" : "A click on a heading sorts. ");
	for (size_t first = 0; first < down; first++) {
		help_line(screen, &line);
		for (size_t i = first; i < self->count; i += down) {
			paint_field(ATTR_BOLD | ATTR_ACCENT, self->keys[i].label, -LABEL_WIDTH);
			paint_field(ATTR_PLAIN, self->keys[i].help, LABEL_WIDTH - ENTRY_WIDTH);
		}
	}
	help_line(screen, &line);
	(tui->profile ? draw_profile_signs : draw_table_signs)(screen, &line);
	screen->scroll_limit = (size_t)MAX(line - paint_height() + 2, 1);
}

static void close_help(UNUSED struct tui *tui, struct screen *screen)
{
	free(((struct help_screen *)screen)->keys);
}

/* The other keys are for the table, so they do nothing over a profile. */
static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	int pressed = input->key;

	return screen_scroll_key(tui, screen, input) ||
	       (tui->profile && pressed != K_F1 && pressed != K_F10 &&
		(pressed >= 0x80 || !strchr("qk?h\033\f", pressed)));
}

const struct screen_type help_screen = {
	.size = sizeof(struct help_screen),
	.draw = draw,
	.key = key,
	.close = close_help,
	.hints = "Esc back  Up/Down scroll",
};

void help_open(struct tui *tui, struct key_help *keys, size_t count)
{
	struct help_screen *self = (struct help_screen *)screen_push(tui, &help_screen);

	self->keys = keys;
	self->count = count;
}
