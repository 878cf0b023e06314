/* The screen with the instructions of one function. It opens over a screen of a profile. */
#ifndef PMTOP_TUI_SCREENS_ASSEMBLY_VIEW_H
#define PMTOP_TUI_SCREENS_ASSEMBLY_VIEW_H

#include "tui/screen.h"

/* For an inlined function, it shows the one that has most of its code's samples. */
void assembly_view_open(struct tui *tui, const struct profile_name *function);

#endif
