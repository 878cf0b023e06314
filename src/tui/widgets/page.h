/* The lines of a screen that scrolls below the header. */
#ifndef PMTOP_TUI_WIDGETS_PAGE_H
#define PMTOP_TUI_WIDGETS_PAGE_H

#include "tui/screen.h"

struct page {
	int top, line;
};

/* Draws the header. */
struct page page_begin(struct tui *tui, const struct screen *screen);

/* Tells the screen how far it can scroll. */
void page_end(const struct page *page, struct screen *screen);

/* Starts the next line, which may be out of sight. */
void page_line(struct page *page);

/* Draws text on lines of its own, wrapped at spaces. NULL and "" draw nothing. */
void page_paragraph(struct page *page, int indent, unsigned attributes, const char *text);

/* The key handler of such a screen. */
bool page_key(struct tui *tui, struct screen *screen, const struct input *input);

#endif
