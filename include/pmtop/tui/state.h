/* What the screens share. Only the tui layer includes this. */
#ifndef PMTOP_TUI_STATE_H
#define PMTOP_TUI_STATE_H

#include "pmtop/tui/prompt.h"
#include "pmtop/tui/terminal.h"
#include "pmtop/tui/tui.h"
#include "pmtop/view/history.h"

struct screen {
	/* Draws all but the last line. */
	void (*draw)(struct tui *tui);
	/* Returns false to leave the key to the key table. May be NULL. */
	bool (*key)(struct tui *tui, const struct input *input);
	/* May be NULL. */
	void (*leave)(struct tui *tui);
	const char *hints; /* "key action" pairs, two spaces apart */
};

extern const struct screen screen_tasks, screen_details, screen_help, screen_output;

struct tui {
	const struct tui_host *host;
	struct settings *settings;
	const struct screen *screen;
	size_t scroll, scroll_limit; /* of a screen other than the table */
	int headings_line;

	unsigned generation;
	bool chose_user_only; /* in that generation */
	struct history history;
	struct frame *latest;
	bool paused;
	struct table *table; /* of the latest frame, or of the one paused on */
	struct viewport viewport;
	size_t selected; /* a line of the table */

	struct prompt prompt;
	char message[sizeof(((struct error *)0)->text)]; /* shown until the next key */
	bool message_is_error;
	size_t choice; /* in the list of events, or the one that a profile is sorted by */
	struct prompt search;
	double coverage_before;
	struct row *signal_target;
	int signal_number;
};

/* Tells the host of changed settings, and rebuilds the table. */
void tui_apply(struct tui *tui);

/* Shows this frame. */
void tui_present(struct tui *tui, struct frame *frame);

/* The set that is being counted, or is about to be. */
struct eventset *tui_current_set(const struct tui *tui);

/* Puts an edited copy in its place, if the copy's events are spelt right. */
bool tui_replace_set(struct tui *tui, struct eventset *set, struct error *error);

/* NULL if the table is empty. */
struct row *tui_selected_row(const struct tui *tui);

/* Selects a line, and follows its task from then on. */
void tui_select(struct tui *tui, size_t line);

void tui_open_screen(struct tui *tui, const struct screen *screen);

/* Moves *position, below `count`, by an arrow, page or wheel key. Returns false for other keys. */
bool tui_move(size_t *position, size_t count, size_t page, int key);

/* The key handler of a screen that only scrolls. */
bool tui_scroll_key(struct tui *tui, const struct input *input);

void tui_say(struct tui *tui, const char *format, ...) PRINTF_LIKE(2);

/* The header that the table and the details share. Returns its height. */
int header_draw(const struct tui *tui);

/* The time at this place on a replay's timeline, or 0. */
uint64_t header_time_at(const struct tui *tui, int line, int column);

/* The set whose tab is at this place, or -1. */
int header_tab_at(const struct tui *tui, int line, int column);

/* How far back in the history the shown frame is; the history's length if it has left it. */
size_t tui_shown_age(const struct tui *tui);

/* The shown frame and those before it of the same set, oldest first. Returns how many. */
size_t tui_recent(const struct tui *tui, struct frame **frames, size_t limit);

#endif
