/* The loop of pmtop stat. */
#ifndef PMTOP_APP_STAT_H
#define PMTOP_APP_STAT_H

#include "pmtop/app/run.h"

bool stat_run(struct run *run, struct error *error);

#endif
