/* The loop of pmtop stat. */
#ifndef PMTOP_COMMANDS_STAT_H
#define PMTOP_COMMANDS_STAT_H

#include "commands/run.h"

bool stat_run(struct run *run, struct error *error);

#endif
