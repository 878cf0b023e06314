/* The screen with the callers and the callees of one function. */
#ifndef PMTOP_TUI_SCREENS_CALLERS_H
#define PMTOP_TUI_SCREENS_CALLERS_H

#include "tui/screen.h"

/* Opens it over a screen of the profile. */
void callers_open(struct tui *tui, const struct profile_name *function);

#endif
