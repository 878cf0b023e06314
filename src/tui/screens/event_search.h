/* The screen that searches this machine's events, and adds them to the set or removes them. */
#ifndef PMTOP_TUI_SCREENS_EVENT_SEARCH_H
#define PMTOP_TUI_SCREENS_EVENT_SEARCH_H

#include "tui/screen.h"

void events_open(struct tui *tui, int unused);

#endif
