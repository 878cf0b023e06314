/* The terminal: entering and leaving it. */
#ifndef PMTOP_TUI_TERMINAL_H
#define PMTOP_TUI_TERMINAL_H

#include "pmtop/base/error.h"

/* Whether standard output is a terminal that can show the screen, and keys can be read. */
bool terminal_is_usable(void);

/* From here until terminal_close(), a crash also restores the terminal. */
bool terminal_open(struct error *error);
void terminal_close(void);

/* Gives the shell its terminal modes back, without waiting for output. Any thread may call it. */
void terminal_restore_modes(void);

/* The descriptor to poll for keys. */
int terminal_input(void);

/* Leaves curses mode for a while. terminal_reset() and a drawing enter it again. */
void terminal_suspend(void);

/* Reads the terminal's size again, and makes the next drawing redraw everything. */
void terminal_reset(void);

#endif
