/* A replay's timeline: a graph of one figure over the whole recording, and the keys that go with
 * it. */
#ifndef PMTOP_TUI_WIDGETS_TIMELINE_H
#define PMTOP_TUI_WIDGETS_TIMELINE_H

#include "tui/screen.h"

/* Draws from the second line. Returns the first free one. */
int timeline_draw(const struct tui *tui);

/* A click on it jumps, and a drag selects a range. Returns false for any other input. */
bool timeline_mouse(struct tui *tui, const struct input *input);

void timeline_go_to_spike(struct tui *tui, int key);

/* Starts a range at the interval that is shown, or ends it. */
void timeline_toggle_range(struct tui *tui, int unused);

/* Call it before each drawing, so that the table is the range's total as far as that is known. */
void timeline_follow_range(struct tui *tui);

#endif
