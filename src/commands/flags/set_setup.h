/* From the options to the event set that a run starts with. */
#ifndef PMTOP_COMMANDS_FLAGS_SET_SETUP_H
#define PMTOP_COMMANDS_FLAGS_SET_SETUP_H

#include "commands/config/config.h"
#include "commands/flags/options.h"

/* Names the starting set in the settings, adding it to the list if the flags made it. */
bool setup_set(const struct options *options, struct config *config, struct error *error);

/* Whether the settings' sort column exists under this set. */
bool setup_check_sort(struct eventset *set, const struct options *options, struct error *error);

bool setup_check_profile_sort(const struct options *options, const struct eventset *set,
			      struct error *error);

#endif
