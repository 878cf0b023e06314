/* The lines at the top of the table of tasks and of the details. */
#ifndef PMTOP_TUI_HEADER_H
#define PMTOP_TUI_HEADER_H

#include "pmtop/tui/state.h"

/* Returns its height. */
int header_draw(const struct tui *tui);

/* Draws a replay's timeline, on the second line. */
void header_draw_timeline(const struct tui *tui);

/* The position at this place on a replay's timeline, or 0. */
uint64_t header_position_at(const struct tui *tui, int line, int column);

/* The set whose tab is at this place, or -1. */
int header_tab_at(const struct tui *tui, int line, int column);

#endif
