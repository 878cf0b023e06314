/* The keys of a [set NAME] section. */
#ifndef PMTOP_CONFIG_SET_SECTION_H
#define PMTOP_CONFIG_SET_SECTION_H

#include <stdio.h>

#include "pmtop/config/ini.h"
#include "pmtop/model/eventset.h"

/* Each key is applied in one phase, so that their order in a section hardly matters. */
enum phase {
	PHASE_NAMED_EVENTS,
	PHASE_EVENTS,
	PHASE_METRICS,
	PHASE_LOOKS,
	PHASE_COUNT
};

bool set_section_apply(struct eventset *set, const struct ini_entry *entry, enum phase phase,
		       struct error *error);

/* Prints the keys that make this set, a line each. */
void set_section_write(const struct eventset *set, FILE *file);

#endif
