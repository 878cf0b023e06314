/* What all screens share: the frame being shown, its table, and the stack of screens. */
#ifndef PMTOP_TUI_STATE_H
#define PMTOP_TUI_STATE_H

#include "pmtop/model/history.h"
#include "pmtop/tui/host.h"
#include "pmtop/tui/prompt.h"
#include "pmtop/view/baseline.h"

struct profile_state;
struct question;
struct screen;
struct setting;

struct tui {
	const struct tui_host *host;
	struct settings *settings;
	struct screen *screen; /* the top of the stack */

	unsigned generation;
	bool chose_user_only; /* in that generation */
	struct history *history;
	struct frame *latest;
	bool paused;
	struct table *table;	   /* of the latest frame, or of the one paused on */
	struct baseline *baseline; /* NULL unless changes are shown in place of values */
	struct viewport viewport;
	size_t selected;	       /* a line of the table */
	struct profile_state *profile; /* NULL unless a profile is open */

	char message[sizeof(((struct error *)0)->text)]; /* shown until the next key */
	bool message_is_error;

	/* The question on the last line, and what it is about. */
	const struct question *question; /* NULL when none is open */
	struct prompt prompt;
	const struct setting *asked_setting;
	struct row *signal_target;
	int signal_number;
};

/* Tells the host which rows are on the screen, and of changed settings. Returns the generation. */
unsigned tui_tell_host(const struct tui *tui);

/* After a change of settings: tells the host, and rebuilds the table. */
void tui_apply(struct tui *tui);

/* Makes the table of this frame. */
void tui_present(struct tui *tui, struct frame *frame);

/* The set that is being counted, or is about to be. */
struct eventset *tui_current_set(const struct tui *tui);
void tui_choose_set(struct tui *tui, size_t index);

/* Puts an edited copy in its place, if the copy's events are spelt right. */
bool tui_replace_set(struct tui *tui, struct eventset *set, struct error *error);

void tui_sort(struct tui *tui, const char *column, bool reverse);

/* NULL if the table is empty. */
struct row *tui_selected_row(const struct tui *tui);

/* Selects a line, and follows its task from then on. */
void tui_select(struct tui *tui, size_t line);

/* Both show a message until the next key. */
void tui_say(struct tui *tui, const char *format, ...) PRINTF_LIKE(2);
void tui_complain(struct tui *tui, const struct error *error);

/* How far back in the history the shown frame is; the history's length if it is not in it. */
size_t tui_shown_age(const struct tui *tui);

/* The shown frame and those before it of the same set, oldest first. Returns how many. */
size_t tui_recent(const struct tui *tui, struct frame **frames, size_t limit);

#endif
