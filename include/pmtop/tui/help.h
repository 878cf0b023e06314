/* The screen that lists the keys, and what the signs in cells mean. */
#ifndef PMTOP_TUI_HELP_H
#define PMTOP_TUI_HELP_H

#include "pmtop/tui/screen.h"

struct key_help {
	char label[16];
	const char *help;
};

extern const struct screen_type help_screen;

/* Opens it over the current screen, and takes over the array. */
void help_open(struct tui *tui, struct key_help *keys, size_t count);

#endif
