/* Prints frames as they come, whether they are counted, sampled or replayed. */
#ifndef PMTOP_COMMANDS_BATCH_H
#define PMTOP_COMMANDS_BATCH_H

#include "commands/run.h"

bool batch_run(struct run *run, struct error *error);

#endif
