/* The lines at the top of the table of tasks and of the details. */
#ifndef PMTOP_TUI_WIDGETS_HEADER_H
#define PMTOP_TUI_WIDGETS_HEADER_H

#include "tui/screen.h"

/* Returns its height. A folded one has a line of totals in place of the machine's panel. */
int header_draw(struct tui *tui, bool folded);

/* Handles the mouse on a set's tab or on the timeline. Returns false for any other input. */
bool header_mouse(struct tui *tui, const struct input *input);

#endif
