/* Reads the machine's CPU time, memory and pressure from /proc, interval by interval. */
#ifndef PMTOP_LINUX_USAGE_METER_H
#define PMTOP_LINUX_USAGE_METER_H

#include "pmtop/base/machine_usage.h"

struct usage_meter;

struct usage_meter *usage_meter_new(void);
void usage_meter_free(struct usage_meter *self);

/* On a hybrid CPU, call it for each core type, with the name of its PMU. */
void usage_meter_add_core_type(struct usage_meter *self, const char *pmu, const int *cpus,
			       size_t count);

/* Since the last call. The caller frees it. NULL if /proc/stat can't be read. */
struct machine_usage *usage_meter_read(struct usage_meter *self);

#endif
