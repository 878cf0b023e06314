/* The table of tasks, which is the screen at the bottom of the stack. */
#ifndef PMTOP_TUI_SCREENS_TASKS_H
#define PMTOP_TUI_SCREENS_TASKS_H

#include "tui/screen.h"

void tasks_open(struct tui *tui);

#endif
