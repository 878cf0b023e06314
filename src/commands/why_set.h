/* What is counted of a process that pmtop why finds running: its IPC, and top-down's level 1. */
#ifndef PMTOP_COMMANDS_WHY_SET_H
#define PMTOP_COMMANDS_WHY_SET_H

#include "pmtop/events/setlist.h"

/* The caller gets the reference. */
struct eventset *why_set_new(const struct setlist *sets);

#endif
