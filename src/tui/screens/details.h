/* The screen with all that is known about one row. */
#ifndef PMTOP_TUI_SCREENS_DETAILS_H
#define PMTOP_TUI_SCREENS_DETAILS_H

#include "tui/screen.h"

/* Opens it on the current row, or closes it. */
void details_toggle(struct tui *tui, int key);

#endif
