/* The event loop of the screen: keys, signals, workers' updates and the command's output. */
#ifndef PMTOP_APP_INTERACTIVE_H
#define PMTOP_APP_INTERACTIVE_H

#include "pmtop/app/run.h"

bool interactive_run(struct run *run, struct error *error);

#endif
