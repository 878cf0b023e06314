/* How long the cgroups' CPU quotas held their tasks back. Zero-initialize the struct. */
#ifndef PMTOP_SOURCES_ACCOUNTS_QUOTAS_H
#define PMTOP_SOURCES_ACCOUNTS_QUOTAS_H

#include <sys/types.h>

#include "pmtop/linux/contention.h"
#include "pmtop/model/reading.h"
#include "pmtop/model/task.h"

struct quotas {
	struct quota_entry *by_path;
	uint64_t round;
};

void quotas_free(struct quotas *self);

/* Starts the readings of another interval. */
void quotas_next_interval(struct quotas *self);

struct throttle {
	enum status status;
	uint64_t ns;	     /* of wall time, in this interval */
	struct task *cgroup; /* holds the path of the cgroup with that quota; borrowed. NULL if `ns`
				is 0 */
	struct cgroup_quota quota;
};

/* The longest that a thread's cgroup, or one above it, was throttled since that was last read. */
struct throttle quotas_read(struct quotas *self, pid_t pid, pid_t tid);

#endif
