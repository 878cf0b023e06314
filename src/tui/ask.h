/* The keys that ask a question before they act. */
#ifndef PMTOP_TUI_ASK_H
#define PMTOP_TUI_ASK_H

#include "tui/state.h"

void ask_setting(struct tui *tui, const struct setting *setting);
void ask_metric(struct tui *tui, int key);
void ask_search(struct tui *tui, int key);
void ask_time(struct tui *tui, int key);
void ask_signal(struct tui *tui, int key);
void ask_quit(struct tui *tui, int key);

#endif
