/* The screen with the source lines of one function. */
#ifndef PMTOP_TUI_SCREENS_SOURCE_VIEW_H
#define PMTOP_TUI_SCREENS_SOURCE_VIEW_H

#include "tui/screen.h"

/* Opens it over a screen of the profile. */
void source_view_open(struct tui *tui, const struct profile_name *function);

#endif
