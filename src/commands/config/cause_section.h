/* The keys of a [cause NAME] section. */
#ifndef PMTOP_COMMANDS_CONFIG_CAUSE_SECTION_H
#define PMTOP_COMMANDS_CONFIG_CAUSE_SECTION_H

#include "commands/config/ini.h"
#include "pmtop/base/error.h"
#include "pmtop/model/cause_rules.h"

bool cause_section_apply(struct cause_rule *rule, const struct ini_entry *entry,
			 struct error *error);

#endif
