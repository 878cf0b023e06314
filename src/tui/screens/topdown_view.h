/* The screen with one task's top-down tree. It counts only the nodes that it shows. */
#ifndef PMTOP_TUI_SCREENS_TOPDOWN_VIEW_H
#define PMTOP_TUI_SCREENS_TOPDOWN_VIEW_H

#include "tui/state.h"

void topdown_view_toggle(struct tui *tui, int unused);

#endif
