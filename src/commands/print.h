/* The sinks of batch mode, which print a table for each interval, a total, or a profile. */
#ifndef PMTOP_COMMANDS_PRINT_H
#define PMTOP_COMMANDS_PRINT_H

#include "commands/run.h"

/* Begins the run, whose engine is open, and prints it to its end. */
bool print_run(struct run *run, struct error *error);

#endif
