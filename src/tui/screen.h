/* The stack of screens, with the table of tasks at the bottom. The top one draws and gets keys. */
#ifndef PMTOP_TUI_SCREEN_H
#define PMTOP_TUI_SCREEN_H

#include "tui/state.h"

#define HINTS_MAX 384

struct screen_type {
	/*
	 * The size of the screen's state, a struct that starts with a struct screen. It is 0 if the
	 * screen needs nothing more.
	 */
	size_t size;
	/* For screen_toggle(): opens it, or says why it can't. `row` is the subject, or NULL. */
	void (*open)(struct tui *tui, struct row *row);
	/* Draws all but the last line. */
	void (*draw)(struct tui *tui, struct screen *screen);
	/* Returns false to leave the key to the table of keys. */
	bool (*key)(struct tui *tui, struct screen *screen, const struct input *input);
	/* May be NULL. */
	void (*close)(struct tui *tui, struct screen *screen);
	/* The waits of its subject are read, whatever the set. */
	bool shows_waits;
	/* So are its system calls. */
	bool shows_syscalls;
	/* It finds its subject with subject_find(), so that is counted even if not in the table. */
	bool shows_figures;

	/* It has a prompt of its own, which gets pasted text. */
	bool takes_text;

	/* It counts its subject by itself, so the table does not meanwhile. */
	bool counts_subject;

	/*
	 * For the last line: "key action" pairs, two spaces apart, the most useful first. The last
	 * is shown even where not all fit.
	 */
	const char *hints;
	const char *replay_hints; /* if a replay has others */
};

struct screen {
	const struct screen_type *type;
	struct screen *below;
	struct row *subject; /* the row that it is about, or NULL */
	const char *hints;   /* its type's, unless it sets others */
	struct list list;
};

/* Returns the new top, whose own state is all zeros. */
struct screen *screen_push(struct tui *tui, const struct screen_type *type);
void screen_pop(struct tui *tui);

/* Closes every screen above the table of tasks. */
void screen_return_to_tasks(struct tui *tui);

/* Pushes a screen right on top of the table of tasks. It takes its own reference to the subject. */
struct screen *screen_open(struct tui *tui, const struct screen_type *type, struct row *subject);

/* Closes the screen if it is on top, and otherwise opens it. */
void screen_toggle(struct tui *tui, const struct screen_type *type);

bool screen_is(const struct tui *tui, const struct screen_type *type);

/* The row that keys act on: the topmost screen's subject, or else the selected row; or NULL. */
struct row *screen_subject(const struct tui *tui);

#endif
