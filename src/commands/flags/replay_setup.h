/* Checks the flags against what the file of -r holds. */
#ifndef PMTOP_COMMANDS_FLAGS_REPLAY_SETUP_H
#define PMTOP_COMMANDS_FLAGS_REPLAY_SETUP_H

#include "commands/flags/options.h"
#include "pmtop/base/time_spec.h"
#include "pmtop/engine/engine.h"

struct replay_setup {
	struct timespan span;
	uint64_t from, to;
	bool of_profiles; /* it is replayed as profiles, and not as tables */
};

/*
 * Restores the settings that the file was made with, except those that a flag overrides, and leaves
 * the engine at `from`.
 */
bool replay_setup_open(struct replay_setup *setup, struct engine *engine,
		       const struct options *options, struct error *error);

/* Whether NAME=FORMULA can be added to a recorded set. */
bool replay_setup_check_metric(const struct eventset *recorded, const char *definition,
			       struct error *error);

#endif
