/* The host's calls that only a replay has. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_HOST_REPLAY_H
#define PMTOP_COMMANDS_INTERACTIVE_HOST_REPLAY_H

#include "commands/interactive/host_state.h"

/* Adds them to the host's calls. */
void host_replay_init(struct host *self);
void host_replay_stop(struct host *self);

#endif
