/* What the calls of the host share. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_HOST_STATE_H
#define PMTOP_COMMANDS_INTERACTIVE_HOST_STATE_H

#include "commands/interactive/event_prober.h"
#include "commands/interactive/side_engine.h"
#include "commands/run.h"
#include "pmtop/engine/overview_job.h"
#include "pmtop/engine/range_job.h"
#include "pmtop/engine/worker.h"
#include "pmtop/linux/pseudofile.h"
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

	struct side_engine profile, topdown, threads;

	/* The sets that have been tried, by whether they can be counted. */
	struct setlist countable, uncountable;

	/* In a replay. Each job is NULL until it is needed, and after a formula is added. */
	struct overview_job *overview;
	struct range_job *range;
	struct names formulas; /* those that were added on the screen */

	bool quit;	   /* the user has asked to quit */
	bool asked_to_end; /* the command has had its SIGTERM */
};

#endif
