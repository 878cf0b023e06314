/* The keys that work on every screen: those in its own table, and those of the settings. */
#ifndef PMTOP_TUI_KEYS_H
#define PMTOP_TUI_KEYS_H

#include "tui/state.h"

void keys_dispatch(struct tui *tui, int key);

#endif
