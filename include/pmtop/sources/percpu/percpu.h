/* The source of -a: every task on the machine, however short. */
#ifndef PMTOP_SOURCES_PERCPU_PERCPU_H
#define PMTOP_SOURCES_PERCPU_PERCPU_H

#include "pmtop/events/pmu/cpu.h"
#include "pmtop/linux/child.h"
#include "pmtop/model/source.h"

/*
 * A launched command only decides when the summary starts and ends. `child` may be NULL; otherwise
 * it must outlive the source. So must `cpus`, which is NULL for all.
 */
struct source *percpu_new(const struct child *child, const struct cpu_list *cpus);

/* Whether -a would work, found by trying it. */
bool percpu_check(struct error *error);

#endif
