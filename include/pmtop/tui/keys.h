/* The one table of keys, which also makes the help. */
#ifndef PMTOP_TUI_KEYS_H
#define PMTOP_TUI_KEYS_H

#include "pmtop/tui/state.h"

struct binding {
	int keys[10]; /* ends at the first 0 */
	const char *label, *help;
	void (*act)(struct tui *tui, int key); /* NULL where a screen handles it */
	bool live_only;
};

extern const struct binding bindings[];
extern const size_t binding_count;

void keys_dispatch(struct tui *tui, int key);

/* Sorts by a column, or reverses the order if it is sorted by that already. */
void keys_sort_by(struct tui *tui, const struct column *column);
void keys_choose_set(struct tui *tui, size_t index);

/* Actions that ask something first. */
void edit_events(struct tui *tui, int unused);
void open_profile(struct tui *tui, int unused);
void ask_metric(struct tui *tui, int key);
void ask_filter(struct tui *tui, int key);
void ask_time(struct tui *tui, int key);
void ask_user(struct tui *tui, int key);
void ask_interval(struct tui *tui, int key);
void ask_signal(struct tui *tui, int key);
void ask_quit(struct tui *tui, int key);

#endif
