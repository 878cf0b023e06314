/* The keys of the [settings] section. */
#ifndef PMTOP_CONFIG_SETTINGKEYS_H
#define PMTOP_CONFIG_SETTINGKEYS_H

#include <stdio.h>

#include "pmtop/config/ini.h"
#include "pmtop/model/settings.h"

bool settingkeys_apply(struct settings *settings, const struct ini_entry *entry,
		       struct error *error);

/* Prints every key, a line each. */
void settingkeys_write(const struct settings *settings, FILE *file);

#endif
