/* The screens, each of which is a file. Those about a row are about screen_subject(). */
#ifndef PMTOP_TUI_SCREENS_SCREENS_H
#define PMTOP_TUI_SCREENS_SCREENS_H

#include "tui/screen.h"

/* The table of tasks, which is the screen at the bottom of the stack. */
void tasks_open(struct tui *tui);

/* These are opened with screen_toggle(). */
extern const struct screen_type details_screen, waits_screen, syscalls_screen, topdown_screen,
	sort_screen, output_screen;

void events_open(struct tui *tui, int unused);

/* The hottest functions of one row, live. */
void profile_open(struct tui *tui, int unused);

/* The same for the time off the CPU, as a flame graph. From there, it goes back to that on it. */
void profile_off_cpu(struct tui *tui, int unused);

/* The same for the profiles of a replay. That screen is never left. */
void profile_open_recorded(struct tui *tui);

/* A profile of exactly these events, on top of the screen of a process or a thread. */
void profile_open_events(struct tui *tui, struct eventset *set);

/* These open over a screen of a profile. */
void flame_graph_open(struct tui *tui);
void callers_open(struct tui *tui, const struct profile_name *function);
void source_view_open(struct tui *tui, const struct profile_name *function);

#endif
