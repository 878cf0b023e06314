/* Does what the screen asks of the rest of pmtop, and owns the threads needed for that. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_HOST_H
#define PMTOP_COMMANDS_INTERACTIVE_HOST_H

#include "commands/interactive/host_state.h"

void host_init(struct host *self, struct run *run, int wake);

/* Ends every thread, which gives the run its engine back. */
void host_stop(struct host *self);

#endif
