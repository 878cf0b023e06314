#include "tui/screens/help.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "tui/widgets/paint.h"

#define ENTRY_WIDTH 40
#define LABEL_WIDTH 15

struct help_screen {
	struct screen screen;
	struct key_help *keys;
	size_t count;
};

static void draw_sign(struct list *list, const char *sign, const char *meaning)
{
	list_add_line(list);
	paint_field(ATTR_BOLD, sign, -MAX(8, text_width(sign) + 1));
	paint_text(ATTR_PLAIN, meaning);
}

static void draw_table_signs(struct list *list)
{
	draw_sign(list, "~1.5G", "an estimate, scaled from the share of the time in COV%");
	draw_sign(list, ">1.5G", "a lower bound");
	draw_sign(list, "<1.5G", "summed memory, in which shared pages count more than once");
	for (enum status status = 0; status < STATUS_COUNT; status++)
		draw_sign(list, cell_sign(status),
			  status == STATUS_OK ? "the formula divides by 0" : status_reason(status));
	draw_sign(list, "dim", "a ratio from under 1 ms of CPU time");
	draw_sign(list, "yellow", "past a threshold that deserves a look");
	draw_sign(list, "green", "past one that shows all is well; x gives both");
}

static void draw_profile_signs(struct list *list)
{
	draw_sign(list, "INCL%", "a function's share with all that it calls");
	draw_sign(list, SYMBOL_CUT, "the rest of the stack was too deep, or could not be followed");
	draw_sign(list, SYMBOL_PRUNED, "callers that were too rare to keep");
	draw_sign(list, SYMBOL_UNSAMPLED, "time or events that no sample stands for");
	draw_sign(list, SYMBOL_UNREADABLE, "a sleeping thread's stack that may not be read");
	draw_sign(list, "[file]", "code in that file that has no name");
	draw_sign(list, "dim", "a value from too few samples");
}

/* A line of one column of keys: a key, a group's heading, or else a gap. */
struct entry {
	const struct key_help *key;
	const char *heading;
};

/* Fills columns of that height, without splitting a group. Returns false if it takes too many. */
static bool lay_out(const struct help_screen *self, struct entry *entries, size_t across,
		    size_t down)
{
	size_t at = 0;

	memset(entries, 0, across * down * sizeof(*entries));
	for (size_t first = 0, end = 0; first < self->count; first = end) {
		while (end < self->count &&
		       text_equal(self->keys[end].group, self->keys[first].group))
			end++;
		at += at % down > 0;
		if (at % down + end - first + 1 > down)
			at += down - at % down;
		if (end - first + 1 > down || at >= across * down)
			return false;
		entries[at++].heading = self->keys[first].group;
		for (size_t i = first; i < end; i++)
			entries[at++].key = &self->keys[i];
	}
	return true;
}

static void draw_keys(struct help_screen *self)
{
	size_t across = (size_t)MIN(MAX(paint_width() / ENTRY_WIDTH, 1), 4), down = 1;
	AUTO_FREE struct entry *entries = xcalloc(3 * self->count * across, sizeof(*entries));

	while (!lay_out(self, entries, across, down))
		down++;
	for (size_t row = 0; row < down; row++) {
		list_add_line(&self->screen.list);
		for (size_t column = 0; column < across; column++) {
			const struct entry *entry = &entries[column * down + row];

			paint_pad_to(ATTR_PLAIN, (int)column * ENTRY_WIDTH);
			if (entry->heading)
				paint_field(ATTR_BOLD | ATTR_UNDERLINE, entry->heading,
					    2 - ENTRY_WIDTH);
			if (!entry->key)
				continue;
			paint_field(ATTR_BOLD | ATTR_ACCENT, entry->key->label, -LABEL_WIDTH);
			paint_text(ATTR_PLAIN, entry->key->text);
		}
	}
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct list *list = &screen->list;

	list_begin(list, 0);
	list_add_line(list);
	paint_text(ATTR_BOLD, PACKAGE_STRING ": keys");
	paint_text(ATTR_PLAIN, "   The mouse works too. The manual is pmtop(1).");
	draw_keys((struct help_screen *)screen);
	list_add_line(list);
	list_add_line(list);
	paint_field(ATTR_BOLD | ATTR_UNDERLINE, "What a cell says", 2 - ENTRY_WIDTH);
	(tui->profile ? draw_profile_signs : draw_table_signs)(list);
}

static void close_help(UNUSED struct tui *tui, struct screen *screen)
{
	free(((struct help_screen *)screen)->keys);
}

/* The other keys are for the table, so they do nothing over a profile. */
static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	int pressed = input->key;

	return list_scroll(&screen->list, input) ||
	       (tui->profile && pressed != K_F1 && pressed != K_F9 && pressed != K_F10 &&
		(pressed >= 0x80 || !strchr("qk?h\033\f", pressed)));
}

const struct screen_type help_screen = {
	.size = sizeof(struct help_screen),
	.draw = draw,
	.key = key,
	.close = close_help,
	.hints = "Up/Down scroll  Esc back",
};

void help_open(struct tui *tui, const struct key_help *keys, size_t count)
{
	struct help_screen *self = (struct help_screen *)screen_push(tui, &help_screen);

	for (size_t i = 0; i < count; i++)
		if (key_is_of_use(tui, keys[i].use))
			APPEND(self->keys, self->count, keys[i]);
}
