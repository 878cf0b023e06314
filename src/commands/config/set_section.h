/* The keys of a [set NAME] section. */
#ifndef PMTOP_COMMANDS_CONFIG_SET_SECTION_H
#define PMTOP_COMMANDS_CONFIG_SET_SECTION_H

#include <stdio.h>

#include "commands/config/ini.h"
#include "pmtop/events/eventset.h"

/*
 * A section is read once for each phase, and each key is applied in one of them. So the order of
 * the keys in a section hardly matters.
 */
enum phase {
	PHASE_NAMED_EVENTS,
	PHASE_EVENTS,
	PHASE_METRICS,
	PHASE_LOOKS,
	PHASE_COUNT
};

bool set_section_apply(struct eventset *set, const struct ini_entry *entry, enum phase phase,
		       struct error *error);

/* Writes the section that defines this set, with a key on each line. */
void set_section_write(const struct eventset *set, FILE *file);

#endif
