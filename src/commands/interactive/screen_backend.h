/* Does what the screen asks of the rest of pmtop, and owns the threads needed for that. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_SCREEN_BACKEND_H
#define PMTOP_COMMANDS_INTERACTIVE_SCREEN_BACKEND_H

#include "commands/interactive/event_prober.h"
#include "commands/interactive/screen_replay.h"
#include "commands/interactive/side_engines.h"

/* It belongs to the main thread. */
struct screen_backend {
	struct tui_backend tui;
	struct run *run;
	int wake;		     /* an eventfd, which the other threads write to */
	struct worker *worker;	     /* counts or replays; NULL until the screen is open */
	struct event_prober *prober; /* NULL until the list of events is first opened */
	struct scrollback output;    /* of a launched command */
	struct side_engines sides;
	struct screen_replay replay;
};

void screen_backend_init(struct screen_backend *self, struct run *run, int wake);

/* Finds the sets that can't be counted. That takes counters for a moment. */
void screen_backend_try_sets(struct screen_backend *self, struct eventset *const *sets,
			     size_t count);

/* Ends every thread, which gives the run its engine back. */
void screen_backend_stop(struct screen_backend *self);

#endif
