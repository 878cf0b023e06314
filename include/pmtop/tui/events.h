/* The screen that searches this machine's events, and adds them to the set or removes them. */
#ifndef PMTOP_TUI_EVENTS_H
#define PMTOP_TUI_EVENTS_H

#include "pmtop/tui/screen.h"

void events_open(struct tui *tui, int unused);

#endif
