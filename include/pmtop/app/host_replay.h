/* The host's calls that only a replay has. */
#ifndef PMTOP_APP_HOST_REPLAY_H
#define PMTOP_APP_HOST_REPLAY_H

#include "pmtop/app/host_state.h"

/* Adds them to the host's calls. */
void host_replay_init(struct host *self);
void host_replay_stop(struct host *self);

#endif
