/* The state of an interactive run, shared by its event loop and the services it gives the screen.
 */
#ifndef PMTOP_APP_SCREEN_H
#define PMTOP_APP_SCREEN_H

#include "pmtop/app/event_prober.h"
#include "pmtop/app/sampling.h"
#include "pmtop/app/worker.h"

struct interactive {
	struct run *run;
	struct worker *worker;
	struct event_prober *event_prober; /* NULL until the event list is first opened */
	struct sampling *sampling;	   /* the latest, which may have been stopped; or NULL */
	struct tui_host host;
	struct tui *tui;
	struct scrollback output;
	int wake;		 /* an eventfd, written by other threads */
	uint64_t frame_shown_at; /* in a replay */
	bool done;
	bool asked_to_end; /* the command has had its SIGTERM */
};

/* Fills in self->host. */
void host_init(struct interactive *self);

/* Shows a replay's next frame, or the one before. At an end it pauses. */
void host_step(void *context, bool forward);

#endif
