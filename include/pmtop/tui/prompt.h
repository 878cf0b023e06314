/* A question on the last line, with a line of text to edit. */
#ifndef PMTOP_TUI_PROMPT_H
#define PMTOP_TUI_PROMPT_H

#include "pmtop/base/error.h"

struct tui;

struct question {
	/* Returns false to keep asking, and may then set error->offset to the mistake. */
	bool (*accept)(struct tui *tui, const char *text, struct error *error);
	/* Called at each change, and with the first text on Esc. May be NULL. */
	void (*preview)(struct tui *tui, const char *text);
	bool yes_or_no; /* one key answers, and only y accepts */
};

#define PROMPT_MAX 1024

struct prompt {
	const struct question *question; /* NULL when none is open */
	char label[256];
	char text[PROMPT_MAX], initial[PROMPT_MAX];
	size_t cursor; /* in bytes */
	bool mistaken; /* the cursor is on a mistake */
};

void prompt_ask(struct tui *tui, const struct question *question, const char *label,
		const char *initial);
void prompt_key(struct tui *tui, int key);
/* Returns the cursor's column. */
int prompt_draw(const struct prompt *prompt);

/* Applies an editing key to the text. Returns false for other keys. */
bool prompt_edit(struct prompt *prompt, int key);

#endif
