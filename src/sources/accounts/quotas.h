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

/* The cgroup in which a task was last found. Zero-initialize it. */
struct last_cgroup {
	const struct quota_entry *entry;
	uint64_t round;
};

/* The same, and it notes the cgroup. */
struct throttle quotas_read_noting(struct quotas *self, pid_t pid, pid_t tid,
				   struct last_cgroup *last);

/* Whether that cgroup was noted at most that many intervals ago, and was not throttled in this one.
 */
bool quotas_were_kept(struct quotas *self, const struct last_cgroup *last, unsigned age_max);

#endif
