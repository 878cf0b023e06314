/* The subcommands. Each prints to standard output. */
#ifndef PMTOP_COMMANDS_COMMANDS_H
#define PMTOP_COMMANDS_COMMANDS_H

#include "commands/config/config.h"
#include "commands/flags/options.h"

bool command_list(const struct options *options, const struct config *config, struct error *error);
bool command_explain(const struct options *options, const struct config *config,
		     struct error *error);
bool command_doctor(const struct options *options, const struct config *config,
		    struct error *error);

bool command_diff(const struct options *options, const struct config *config, struct error *error);

/* It adds the set of -e to the configuration. */
bool command_compare(const struct options *given, struct config *config, struct error *error);

#endif
