/* The source of -a: every task on the machine, however short. */
#ifndef PMTOP_COLLECT_MACHINE_H
#define PMTOP_COLLECT_MACHINE_H

#include "pmtop/model/source.h"
#include "pmtop/sys/child.h"

/* A held command, which must outlive it, only bounds the summary. It may be NULL. */
struct source *machine_new(const struct child *child);

/* Whether -a would work, found by trying it. */
bool machine_check(struct error *error);

#endif
