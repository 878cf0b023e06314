/* Runs the source on a thread of its own, so that the screen never waits for the kernel. */
#ifndef PMTOP_APP_WORKER_H
#define PMTOP_APP_WORKER_H

#include "pmtop/app/run.h"
#include "pmtop/tui/tui.h"

struct worker;

/*
 * Until worker_stop(), only the worker touches the run's source. `begun` says that the first
 * interval has started. It writes to the eventfd `wake` whenever there is something to take.
 */
struct worker *worker_start(struct run *run, bool begun, int wake, struct error *error);
void worker_stop(struct worker *worker);

/* Passes on the run's settings, and its request if `reconfigure`. */
void worker_update(struct worker *worker, const struct viewport *viewport, bool reconfigure);

/* Hands over the newest frame, or NULL. Returns false once the source has failed. */
bool worker_take(struct worker *worker, struct frame **frame, struct error *error);

#endif
