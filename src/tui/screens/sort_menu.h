/* The screen that lists the table's columns with their meanings, to choose the one to sort by. */
#ifndef PMTOP_TUI_SCREENS_SORT_MENU_H
#define PMTOP_TUI_SCREENS_SORT_MENU_H

#include "tui/screen.h"

void sort_menu_toggle(struct tui *tui, int unused);

/* Says what the sort column means. */
void sort_menu_explain(struct tui *tui, int unused);

#endif
