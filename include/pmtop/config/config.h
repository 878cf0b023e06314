/* Event sets, read from INI text. pmtop.conf(5) gives the format. */
#ifndef PMTOP_CONFIG_CONFIG_H
#define PMTOP_CONFIG_CONFIG_H

#include "pmtop/model/setlist.h"
#include "pmtop/model/settings.h"

struct config {
	struct setlist sets;
	struct settings settings;
};

/* Reads the sets that are compiled in. */
bool config_load_builtin(struct config *config, struct error *error);

/* Adds the sets of one file's text. A set replaces an earlier one of the same name. */
bool config_parse(struct config *config, const char *path, const char *text, size_t length,
		  struct error *error);

void config_free(struct config *config);

#endif
