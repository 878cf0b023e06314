/* The key that has debug files fetched, after it has asked. */
#ifndef PMTOP_TUI_SCREENS_FETCH_QUESTION_H
#define PMTOP_TUI_SCREENS_FETCH_QUESTION_H

#include "tui/state.h"

/* For a live profile. A yes holds until that is closed, and changes no setting. */
void fetch_question_ask(struct tui *tui);

#endif
