/* The screen that lists the table's columns with their meanings, to choose the one to sort by. */
#include "pmtop/base/text.h"
#include "pmtop/view/table/caption.h"
#include "tui/screens/screens.h"
#include "tui/widgets/paint.h"

#define FOOTER_LINES 5 /* a gap, the selected column's meaning, and the hints */

static void draw(struct tui *tui, struct screen *screen)
{
	struct list *list = &screen->list;
	const struct columns *columns = &tui->table->columns;
	char meaning[CAPTION_MAX];
	int width = 0;

	list_show(list, columns->count, 1, MAX(paint_height() - 1 - FOOTER_LINES, 1));
	for (size_t i = 0; i < columns->count; i++)
		width = MAX(width, text_width(columns->items[i].label) + 2);
	paint_line(0);
	paint_field(ATTR_BOLD | ATTR_UNDERLINE, "Sort by", -paint_width());
	list_for_each(i, list) {
		const struct column *column = &columns->items[i];
		unsigned base = list_highlight(list, i);

		paint_field(base | ATTR_BOLD, column->label, -width);
		paint_field(base, column->help ? column->help : column->name,
			    width - paint_width());
	}
	caption_column(tui->table, &columns->items[list->selected], meaning);
	paint_wrapped(ATTR_ACCENT, meaning, paint_height() - FOOTER_LINES + 1, FOOTER_LINES - 2);
}

static bool key(struct tui *tui, struct screen *screen, const struct input *input)
{
	const struct columns *columns = &tui->table->columns;
	size_t chosen =
		input->key == K_ENTER ? screen->list.selected : list_clicked(&screen->list, input);

	if (chosen >= columns->count)
		return input->key != K_CLICK && list_select(&screen->list, columns->count, input);
	screen_pop(tui);
	tui_sort(tui, columns->items[chosen].name, false);
	return true;
}

static void open_screen(struct tui *tui, UNUSED struct row *row)
{
	screen_open(tui, &sort_screen, NULL)->list =
		(struct list){ .selected = (size_t)(tui->table->sort - tui->table->columns.items),
			       .whole_pages = true };
}

const struct screen_type sort_screen = {
	.open = open_screen,
	.draw = draw,
	.key = key,
	.hints = "Enter sort  Up/Down select  Esc back",
};
