#include "tui/widgets/page.h"

#include "tui/widgets/header.h"
#include "tui/widgets/paint.h"

struct page page_begin(struct tui *tui, const struct screen *screen)
{
	int top = header_draw(tui, true);

	return (struct page){ top, top - (int)screen->scroll };
}

void page_end(const struct page *page, struct screen *screen)
{
	screen->scroll_limit =
		(size_t)MAX(page->line + (int)screen->scroll - paint_height() + 2, 1);
}

void page_line(struct page *page)
{
	paint_line(page->line >= page->top && page->line < paint_height() - 1 ? page->line : -1);
	page->line++;
}

void page_paragraph(struct page *page, int indent, unsigned attributes, const char *text)
{
	for (int room = MAX(paint_width() - indent, 8); text && *text;) {
		page_line(page);
		paint_spaces(ATTR_PLAIN, indent);
		text = paint_words(attributes, text, room);
	}
}

bool page_key(struct tui *tui, struct screen *screen, const struct input *input)
{
	return header_mouse(tui, input) || screen_scroll_key(tui, screen, input);
}
