/* A label, and a line of text to edit. */
#ifndef PMTOP_TUI_WIDGETS_PROMPT_H
#define PMTOP_TUI_WIDGETS_PROMPT_H

#include "pmtop/base/util.h"

#define PROMPT_MAX 1024

struct prompt {
	char label[256];
	char text[PROMPT_MAX], initial[PROMPT_MAX];
	size_t cursor; /* in bytes */
	bool mistaken; /* the cursor is on a mistake */
};

/* Returns the cursor's column. */
int prompt_draw(const struct prompt *prompt);

/* Applies an editing key to the text. Returns false for other keys. */
bool prompt_edit(struct prompt *prompt, int key);

#endif
