/* The configuration files: finding, loading and saving them. */
#ifndef PMTOP_CLI_USERCONFIG_H
#define PMTOP_CLI_USERCONFIG_H

#include "pmtop/cli/options.h"
#include "pmtop/config/config.h"

/* The built-in sets, and then --config or the usual files. */
bool userconfig_load(struct config *config, const struct options *options, struct error *error);

/* The file that settings are saved to, or NULL. The caller frees it. */
char *userconfig_path(const struct options *options);

/* Saves the settings, and the current set unless the files give that already. */
bool userconfig_save(const struct config *config, const struct options *options, const char *path,
		     struct error *error);

#endif
