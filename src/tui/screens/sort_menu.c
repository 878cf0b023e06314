#include "tui/screens/sort_menu.h"

#include "pmtop/base/text.h"
#include "pmtop/view/table/caption.h"
#include "tui/widgets/paint.h"

#define FIRST_LINE 1
#define FOOTER_LINES 5 /* a gap, the selected column's meaning, and the hints */

struct sort_menu {
	struct screen screen;
	size_t selected;
};

static size_t list_height(void)
{
	return (size_t)MAX(paint_height() - FIRST_LINE - FOOTER_LINES, 1);
}

static void draw(struct tui *tui, struct screen *screen)
{
	struct sort_menu *self = (struct sort_menu *)screen;
	const struct columns *columns = &tui->table->columns;
	char meaning[CAPTION_MAX];
	int width = 0;

	self->selected = MIN(self->selected, columns->count - 1);
	screen_reveal(screen, self->selected, list_height());
	for (size_t i = 0; i < columns->count; i++)
		width = MAX(width, text_width(columns->items[i].label) + 2);
	paint_line(0);
	paint_field(ATTR_BOLD | ATTR_UNDERLINE, "Sort by", -paint_width());
	for (size_t i = screen->scroll; i < MIN(columns->count, screen->scroll + list_height());
	     i++) {
		const struct column *column = &columns->items[i];
		unsigned base = i == self->selected ? ATTR_REVERSE : ATTR_PLAIN;

		paint_line(FIRST_LINE + (int)(i - screen->scroll));
		paint_field(base | ATTR_BOLD, column->label, -width);
		paint_field(base, column->help ? column->help : column->name,
			    width - paint_width());
	}
	caption_column(tui->table, &columns->items[self->selected], meaning);
	paint_wrapped(ATTR_ACCENT, meaning, paint_height() - FOOTER_LINES + 1, FOOTER_LINES - 2);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	struct sort_menu *self = (struct sort_menu *)screen;
	const struct columns *columns = &tui->table->columns;
	size_t below = (size_t)(input->line - FIRST_LINE);
	bool clicked = input->key == K_CLICK && below < list_height();
	size_t chosen = clicked ? screen->scroll + below : self->selected;

	if ((!clicked && input->key != K_ENTER) || chosen >= columns->count)
		return screen_move(&self->selected, columns->count, list_height(), input->key);
	screen_pop(tui);
	tui_sort(tui, columns->items[chosen].name, false);
	return true;
}

static const struct screen_type sort_menu = {
	.size = sizeof(struct sort_menu),
	.draw = draw,
	.key = key,
	.hints = "Enter sort  Up/Down select  Esc back",
};

void sort_menu_toggle(struct tui *tui, UNUSED int unused)
{
	if (screen_is(tui, &sort_menu))
		screen_pop(tui);
	else
		((struct sort_menu *)screen_open(tui, &sort_menu, NULL))->selected =
			(size_t)(tui->table->sort - tui->table->columns.items);
}

void sort_menu_explain(struct tui *tui, UNUSED int unused)
{
	char meaning[CAPTION_MAX];

	caption_column(tui->table, tui->table->sort, meaning);
	tui_say(tui, "%s", meaning);
}
