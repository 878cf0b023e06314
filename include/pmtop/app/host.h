/* Does what the screen asks of the rest of pmtop, and owns the threads needed for that. */
#ifndef PMTOP_APP_HOST_H
#define PMTOP_APP_HOST_H

#include "pmtop/app/event_prober.h"
#include "pmtop/app/run.h"
#include "pmtop/app/side_engine.h"
#include "pmtop/engine/worker.h"
#include "pmtop/tui/host.h"

/* It belongs to the main thread. */
struct host {
	struct tui_host calls;
	struct run *run;
	int wake;		     /* an eventfd, which the other threads write to */
	struct worker *worker;	     /* counts or replays; NULL until the screen is open */
	struct event_prober *prober; /* NULL until the list of events is first opened */
	struct timeline timeline;    /* of a replay */
	struct scrollback output;    /* of a launched command */

	struct side_engine profile, topdown;

	bool quit;	   /* the user has asked to quit */
	bool asked_to_end; /* the command has had its SIGTERM */
};

void host_init(struct host *self, struct run *run, int wake);

/* Ends every thread, which gives the run its engine back. */
void host_stop(struct host *self);

#endif
