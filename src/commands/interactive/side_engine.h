/* An engine with a worker of its own, beside the table's. Zero-initialize the struct. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_SIDE_ENGINE_H
#define PMTOP_COMMANDS_INTERACTIVE_SIDE_ENGINE_H

#include "pmtop/engine/worker.h"

struct side_engine {
	struct worker *worker; /* the latest, which may have been stopped; NULL before the first */
	struct orders orders;
	struct frame *frame;
	struct error failure;
};

/* Takes over the source. It starts with `orders`, once the earlier one has been freed. */
void side_engine_start(struct side_engine *self, struct source *source, const struct orders *orders,
		       int wake);

/* The frame, or NULL, is valid until the next call. */
struct frame *side_engine_latest(struct side_engine *self, struct error *failure);

void side_engine_free(struct side_engine *self);

#endif
