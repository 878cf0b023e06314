/* The screen with the hottest functions of one row, live. */
#ifndef PMTOP_TUI_PROFILE_H
#define PMTOP_TUI_PROFILE_H

#include "pmtop/tui/screen.h"

void profile_open(struct tui *tui, int unused);

#endif
