/* The screen with the hottest functions of one row, live. */
#ifndef PMTOP_TUI_SCREENS_FUNCTIONS_H
#define PMTOP_TUI_SCREENS_FUNCTIONS_H

#include "tui/screen.h"

void profile_open(struct tui *tui, int unused);

/* The same for the profiles of a replay. That screen is never left. */
void profile_open_recorded(struct tui *tui);

/*
 * The same for the time off the CPU, as a flame graph. From there, it goes back to the time on it.
 */
void profile_off_cpu(struct tui *tui, int unused);

/* A profile of exactly these events, on top of the screen of a process or a thread. */
void profile_open_events(struct tui *tui, struct eventset *set);

#endif
