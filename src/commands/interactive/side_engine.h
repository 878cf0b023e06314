/* An engine with a worker of its own, beside the table's. Zero-initialize the struct. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_SIDE_ENGINE_H
#define PMTOP_COMMANDS_INTERACTIVE_SIDE_ENGINE_H

#include "commands/run.h"
#include "pmtop/engine/worker.h"
#include "pmtop/tui/backend.h"

struct side_engine {
	struct worker *worker; /* the latest, which may have been stopped; NULL before the first */
	struct orders orders;
};

/* The engine starts once the earlier one has been freed. If this fails, that one goes on. */
bool side_engine_start(struct side_engine *self, enum side side, const struct side_request *request,
		       const struct run *run, int wake, struct error *error);

/* Brings the result up to date. */
void side_engine_take(struct side_engine *self, struct side_result *result);

void side_engine_free(struct side_engine *self);

#endif
