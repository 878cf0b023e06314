/* The state of an interactive run, shared by its event loop and the services it gives the screen.
 */
#ifndef PMTOP_APP_SCREEN_H
#define PMTOP_APP_SCREEN_H

#include "pmtop/app/librarian.h"
#include "pmtop/app/sampling.h"
#include "pmtop/app/worker.h"

struct interactive {
	struct run *run;
	struct worker *worker;
	struct librarian *librarian; /* NULL until the event list is first opened */
	struct sampling *sampling;   /* the latest, which may have been stopped; or NULL */
	struct tui_host host;
	struct tui *tui;
	struct scrollback output;
	int wake; /* an eventfd, written by other threads */
	bool done;
	bool asked_to_end; /* the command has had its SIGTERM */
};

/* Fills in self->host. */
void host_init(struct interactive *self);

#endif
