/* The keys that work on every screen of a profile. */
#ifndef PMTOP_TUI_SCREENS_PROFILE_KEYS_H
#define PMTOP_TUI_SCREENS_PROFILE_KEYS_H

#include "tui/screens/profile_state.h"

/* Returns false for a key that the table of keys handles. */
bool profile_key(struct tui *tui, const struct input *input);

#endif
