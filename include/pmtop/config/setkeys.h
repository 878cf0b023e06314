/* The keys of a [set NAME] section. */
#ifndef PMTOP_CONFIG_SETKEYS_H
#define PMTOP_CONFIG_SETKEYS_H

#include "pmtop/config/ini.h"
#include "pmtop/model/eventset.h"

bool setkeys_apply(struct eventset *set, const struct ini_entry *entry, struct error *error);

#endif
