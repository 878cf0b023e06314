/*
 * The characters of the whole screen. Curses takes long over each that it is given, even if it is
 * there already, so only those that differ from the last page are passed on.
 */
#ifndef PMTOP_TUI_WIDGETS_PAGE_H
#define PMTOP_TUI_WIDGETS_PAGE_H

#include <stdint.h>

/* Starts a blank page of the terminal's size. */
void page_begin(void);

/* The line must be on the screen. */
void page_clear_line(int line);

/* Adds a character, which must fit, at the end of a line. */
void page_add(int line, unsigned attributes, uint32_t code, int columns);

/* `set_attributes` makes curses draw with those that were given with a character. */
void page_show(void (*set_attributes)(unsigned attributes));

/* The next page is then drawn whole. */
void page_free(void);

#endif
