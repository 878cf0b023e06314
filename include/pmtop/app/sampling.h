/* Profiling: in batch, and for the screen on a thread of its own. */
#ifndef PMTOP_APP_SAMPLING_H
#define PMTOP_APP_SAMPLING_H

#include "pmtop/cli/options.h"
#include "pmtop/config/config.h"
#include "pmtop/profile/profiler.h"

/* The current set and the flags. It borrows the set. */
struct profiler_options sampling_options(const struct options *options,
					 const struct config *config);

struct sampling;

/*
 * Starts a thread, which takes over the target's tasks, and writes to the eventfd `wake` at each
 * report. `earlier` is the job before, or NULL; it is this one's to finish.
 */
struct sampling *sampling_start(const struct profile_target *target,
				const struct profiler_options *options, uint64_t interval_ns,
				int wake, struct sampling *earlier);

void sampling_change_rate(struct sampling *self, bool faster);

/* The latest report, which lasts until the next call; or NULL, and perhaps a failure. */
struct profile *sampling_latest(struct sampling *self, struct error *error);

/* Has the thread close everything and end. It doesn't wait, as symbols may be loading. */
void sampling_stop(struct sampling *self);

/* Stops it, and waits. */
void sampling_free(struct sampling *self);

#endif
