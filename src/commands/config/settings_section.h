/* The keys of the [settings] section. */
#ifndef PMTOP_COMMANDS_CONFIG_SETTINGS_SECTION_H
#define PMTOP_COMMANDS_CONFIG_SETTINGS_SECTION_H

#include <stdio.h>

#include "commands/config/ini.h"
#include "pmtop/model/settings.h"

bool settings_section_apply(struct settings *settings, const struct ini_entry *entry,
			    struct error *error);

/* Prints every key, a line each. */
void settings_section_write(const struct settings *settings, FILE *file);

#endif
