/* The screen that shows where one row's time goes, and who has its CPU. */
#ifndef PMTOP_TUI_SCREENS_WAIT_VIEW_H
#define PMTOP_TUI_SCREENS_WAIT_VIEW_H

#include "tui/state.h"

void wait_view_toggle(struct tui *tui, int key);

#endif
