/* The source of -a: every task on the machine, however short. */
#ifndef PMTOP_PERCPU_PERCPU_H
#define PMTOP_PERCPU_PERCPU_H

#include "pmtop/model/source.h"
#include "pmtop/sys/child.h"

/* A held command only sets when the summary starts and ends. It must outlive the source, or be
 * NULL. */
struct source *percpu_new(const struct child *child);

/* Whether -a would work, found by trying it. */
bool percpu_check(struct error *error);

#endif
