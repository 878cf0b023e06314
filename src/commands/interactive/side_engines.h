/* The engines that run beside the table's, each with a worker of its own. For the main thread. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_SIDE_ENGINES_H
#define PMTOP_COMMANDS_INTERACTIVE_SIDE_ENGINES_H

#include "commands/run.h"
#include "pmtop/engine/worker.h"
#include "pmtop/tui/backend.h"

struct side_engines {
	const struct run *run;
	int wake;		     /* an eventfd, which the workers write to */
	struct side_result *results; /* the screen's, by side */
	struct side_engine {
		struct worker *worker; /* the latest, which may have been stopped; or NULL */
		struct orders orders;
	} items[SIDE_COUNT];
};

/* The engine starts once the earlier one has been freed. If this fails, that one goes on. */
bool side_engines_start(struct side_engines *self, enum side side,
			const struct side_request *request, struct error *error);

/* It returns at once. */
void side_engines_stop(struct side_engines *self, enum side side);

/* Call it whenever the table has been given new orders. */
void side_engines_apply(struct side_engines *self, const struct tui_orders *wanted);

/* Moves what is new to the results. */
void side_engines_take(struct side_engines *self);

/* Waits for every worker to end, and frees the results too. */
void side_engines_free(struct side_engines *self);

#endif
