/*
 * Lines that scroll, by keys and by the mouse. A list of items has a selection, which stays in
 * sight. A list of text has none, and is as long as what is added to it. Start from all zeros.
 */
#ifndef PMTOP_TUI_WIDGETS_LIST_H
#define PMTOP_TUI_WIDGETS_LIST_H

#include "tui/keyboard.h"

struct list {
	size_t selected;  /* NO_INDEX for none */
	size_t first;	  /* in sight */
	bool whole_pages; /* a page key moves by its height, not by half the terminal's */

	/* As it was last drawn. */
	size_t count, height;
	int top;
};

/* Places a list of items on the screen, and scrolls it to its selection. */
void list_show(struct list *self, size_t count, int top, int height);

/* Starts an item's line. Returns false, and nothing is drawn, if it is out of sight. */
bool list_start_line(const struct list *self, size_t item);

/* Starts the line of each item that is in sight. */
#define list_for_each(item, list)                                                                  \
	for (size_t item = (list)->first; list_start_line(list, item); (item)++)

/* The attributes that tell whether an item is selected. */
unsigned list_highlight(const struct list *self, size_t item);

/* The item on the line that was clicked, even past the last one; or NO_INDEX. */
size_t list_clicked(const struct list *self, const struct input *input);

/* How many lines down an arrow, page or wheel key moves; negative for up, 0 for other keys. */
int list_steps(const struct list *self, int key);

/* Moves the selection, and returns false for other input. Keys can come before a drawing. */
bool list_select(struct list *self, size_t count, const struct input *input);

/* Starts a list of text, from a line down to the hints. */
void list_begin(struct list *self, int top);
void list_add_line(struct list *self);

/* Adds text on lines of its own, wrapped at spaces. NULL and "" add nothing. */
void list_add_paragraph(struct list *self, int indent, unsigned attributes, const char *text);

/* Scrolls a list of text, and returns false for other input. */
bool list_scroll(struct list *self, const struct input *input);

#endif
