/* Prints frames as they come, whether they are counted, sampled or replayed. */
#ifndef PMTOP_APP_BATCH_H
#define PMTOP_APP_BATCH_H

#include "pmtop/app/run.h"

bool batch_run(struct run *run, struct error *error);

#endif
