/* The configuration files: finding, loading and saving them. */
#ifndef PMTOP_COMMANDS_CONFIG_USERCONFIG_H
#define PMTOP_COMMANDS_CONFIG_USERCONFIG_H

#include "commands/config/config.h"
#include "commands/flags/options.h"

/* The built-in sets, and then --config or the usual files. */
bool userconfig_load(struct config *config, const struct options *options, struct error *error);

/* The file that settings are saved to, or NULL. The caller frees it. */
char *userconfig_path(const struct options *options);

/* Saves the settings, and the current set unless the files give that already. */
bool userconfig_save(const struct config *config, const struct options *options, const char *path,
		     struct error *error);

#endif
