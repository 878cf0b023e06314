/*
 * What the screens of a profile share: the profile, the event, the search, the header and keys.
 * The list of functions is the lowest of them, and owns this.
 */
#ifndef PMTOP_TUI_SCREENS_PROFILE_STATE_H
#define PMTOP_TUI_SCREENS_PROFILE_STATE_H

#include "pmtop/view/profile/function_list.h"
#include "tui/screen.h"

struct profile_state {
	char title[256];
	struct frame *frame;	/* NULL until there is one */
	struct frame *recorded; /* in a replay with --no-inline, what that was made from */
	struct frame *baseline; /* an earlier one, to colour the flame graph by change; or NULL */
	bool off_cpu;		/* of a live one */
	bool paused;  /* a live one is not updated on the screen, though sampling goes on */
	size_t event; /* that shares are of; SIZE_MAX for the lead */
	char search[128];
};

/* The profile that is shown, or NULL. It is valid until the next drawing. */
const struct profile *profile_shown(const struct tui *tui);
size_t profile_event(const struct tui *tui);

/* The wall time at which it began. */
uint64_t profile_start_ns(const struct tui *tui);

/* Takes the latest profile and draws the header. Returns the first free line. */
int profile_draw_header(struct tui *tui);

/* Whether the search text is part of a name. False without a search. */
bool profile_name_matches(const struct tui *tui, const struct profile_name *name);

/* A weight of the chosen event as a percentage of the whole profile, or NaN. */
double profile_percent(const struct tui *tui, uint64_t weight);

/* Draws the rest of the line: a function, and its object at the right. NULL gives the headings. */
void profile_draw_name(unsigned attributes, const struct profile_name *name);

/* Draws the name of the function that a screen is about. Returns how many lines it used. */
int profile_draw_subject(const struct profile_name *name, int line);

/* A function that a screen is about. It outlasts the profile that it was taken from. */
void profile_name_set(struct profile_name *held, const struct profile_name *name);
void profile_name_free(struct profile_name *held);
const struct profile_function *profile_find_function(const struct profile *profile,
						     const struct profile_name *name);

/* Asks for a file's name. In pprof's format, a live profile first waits for its lines. */
void profile_export_ask(struct tui *tui);

/* Writes an export that waits, if the lines have come; or with `now`, even if they haven't. */
void profile_export_finish(struct tui *tui, bool now);

/* The keys that work on every screen of a profile. False leaves one to the table of keys. */
bool profile_key(struct tui *tui, const struct input *input);

#endif
