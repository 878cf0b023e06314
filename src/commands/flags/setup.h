/* From the options to the settings that a run starts with. */
#ifndef PMTOP_COMMANDS_FLAGS_SETUP_H
#define PMTOP_COMMANDS_FLAGS_SETUP_H

#include "commands/flags/options.h"

/* Refuses options that contradict each other, and fills in the defaults that depend on others. */
bool setup_settings(struct options *options, struct error *error);

/* Checks that the tasks of -p or -t are running. setup_settings() calls it too. */
bool setup_check_tasks(struct options *options, struct error *error);

#endif
