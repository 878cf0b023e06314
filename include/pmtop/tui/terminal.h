/* The terminal: entering and leaving it, and reading keys. */
#ifndef PMTOP_TUI_TERMINAL_H
#define PMTOP_TUI_TERMINAL_H

#include "pmtop/base/error.h"

/* A key is a character's code point, or one of these. */
enum key {
	K_TAB = '\t',
	K_ENTER = '\n',
	K_ESCAPE = 27,
	K_NONE = 0x110000,
	K_UP,
	K_DOWN,
	K_LEFT,
	K_RIGHT,
	K_HOME,
	K_END,
	K_PAGE_UP,
	K_PAGE_DOWN,
	K_BACK_TAB,
	K_BACKSPACE,
	K_DELETE,
	K_F1,
	K_F10,
	K_WHEEL_UP,
	K_WHEEL_DOWN,
	K_CLICK,
};

#define K_CONTROL(letter) ((letter)&0x1f)

struct input {
	int key;
	int line, column; /* of a click */
};

/* Whether standard output is a terminal that can show the screen, and keys can be read. */
bool terminal_is_usable(void);

/* From here until terminal_close(), a crash also restores the terminal. */
bool terminal_open(struct error *error);
void terminal_close(void);

/* Gives the shell its terminal modes back, without waiting for output. Any thread may call it. */
void terminal_restore_modes(void);

/* The descriptor to poll for keys. */
int terminal_input(void);

/* Reads a key without blocking. Returns false when no key is left. */
bool terminal_read(struct input *input);

/* Leaves curses mode for a while. The next drawing enters it again. */
void terminal_suspend(void);

/* Reads the terminal's size again, and makes the next drawing redraw everything. */
void terminal_reset(void);

#endif
