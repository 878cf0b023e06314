/* Keys, the mouse and pasted text, from the terminal. */
#ifndef PMTOP_TUI_KEYBOARD_H
#define PMTOP_TUI_KEYBOARD_H

#include "pmtop/base/util.h"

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
	K_SHIFT_LEFT,
	K_SHIFT_RIGHT,
	K_F1,
	K_F2,
	K_F3,
	K_F4,
	K_F5,
	K_F6,
	K_F9,
	K_F10,
	K_WHEEL_UP,
	K_WHEEL_DOWN,
	K_CLICK,
	K_RELEASE, /* of the button that was clicked */
};

#define K_CONTROL(letter) ((letter)&0x1f)

struct input {
	int key;
	int line, column; /* of the mouse */
	bool pasted;	  /* it is a character of pasted text, and must not act as a key */
};

/*
 * Returns false when no key is left. It waits only for the rest of an escape sequence. One that it
 * doesn't know, as Alt with a key, is read whole and gives K_NONE.
 */
bool keyboard_read(struct input *input);

#endif
