/* A question on the last line. While one is open, it gets every key. */
#ifndef PMTOP_TUI_QUESTION_H
#define PMTOP_TUI_QUESTION_H

#include "tui/state.h"

struct question {
	/*
	 * Returns false to keep asking, and may then set error->offset to the mistake.
	 * Without it, Enter is one more preview.
	 */
	bool (*accept)(struct tui *tui, const char *text, struct error *error);
	/* Called at each change, and with the first text on Esc. May be NULL. */
	void (*preview)(struct tui *tui, const char *text);
	void (*again)(struct tui *tui, const char *text); /* called on F3. May be NULL */
	bool yes_or_no;					  /* one key answers, and only y accepts */
};

void question_ask(struct tui *tui, const struct question *question, const char *label,
		  const char *initial);
void question_key(struct tui *tui, int key);

#endif
