/* The screen that lists the keys, and what the signs in cells mean. */
#ifndef PMTOP_TUI_SCREENS_HELP_H
#define PMTOP_TUI_SCREENS_HELP_H

#include "tui/screen.h"

enum key_use {
	ANYWHERE,
	LIVE_ONLY,
	REPLAY_ONLY
};

struct key_help {
	const char *group; /* what a user wants to do. Keys of one group are adjacent */
	const char *label, *text;
	enum key_use use;
};

static inline bool key_is_of_use(const struct tui *tui, enum key_use use)
{
	return use != (tui->replay ? LIVE_ONLY : REPLAY_ONLY);
}

extern const struct screen_type help_screen;

/* Opens it over the current screen, with those of the keys that are of use. */
void help_open(struct tui *tui, const struct key_help *keys, size_t count);

#endif
