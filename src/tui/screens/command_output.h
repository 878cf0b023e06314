/* The screen with the launched command's output. */
#ifndef PMTOP_TUI_SCREENS_COMMAND_OUTPUT_H
#define PMTOP_TUI_SCREENS_COMMAND_OUTPUT_H

#include "tui/screen.h"

extern const struct screen_type output_screen;

#endif
