/* The -a part of a refresh: the BPF program's rows are matched with the process table's tasks. */
#ifndef PMTOP_SOURCES_PERCPU_BPF_ROWS_H
#define PMTOP_SOURCES_PERCPU_BPF_ROWS_H

#include "pmtop/linux/bpf/cgroups.h"
#include "sources/accounts/accounts.h"
#include "sources/percpu/cpu_counters.h"
#include "sources/tasks/refresh.h"

/*
 * Takes over the interval's rows, and finishes the refresh. A task that /proc never showed is named
 * from what the BPF program noted, and its cgroup is looked up in `cgroups`.
 */
void bpf_rows_add(struct refresh *refresh, struct cpu_interval *interval, struct cgroups *cgroups,
		  struct accounts *accounts, const struct request *request);

#endif
