/* The event loop of the screen: keys, signals, workers' updates and the command's output. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_INTERACTIVE_H
#define PMTOP_COMMANDS_INTERACTIVE_INTERACTIVE_H

#include "commands/run.h"

bool interactive_run(struct run *run, struct error *error);

#endif
