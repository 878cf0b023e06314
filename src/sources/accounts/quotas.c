#include "sources/accounts/quotas.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/hash.h"
#include "pmtop/linux/proc_thread.h"

/* A cgroup is forgotten once it has not been read for this many intervals. */
#define ROUNDS_KEPT 1024

struct quota_entry {
	struct task *name;
	struct cgroup_throttling so_far;
	struct throttle last;
	uint64_t round;
	UT_hash_handle hh;
	char path[];
};

static void drop(struct quotas *self, struct quota_entry *entry)
{
	HASH_DEL(self->by_path, entry); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	task_unref(entry->name);
	free(entry);
}

void quotas_free(struct quotas *self)
{
	while (self->by_path)
		drop(self, self->by_path);
}

void quotas_next_interval(struct quotas *self)
{
	struct quota_entry *entry, *next;

	if (++self->round % ROUNDS_KEPT == 0)
		HASH_ITER(hh, self->by_path, entry, next)
			if (entry->round + ROUNDS_KEPT < self->round)
				drop(self, entry);
}

/*
 * The kernel sums the throttled time over the CPUs. In a period in which the quota runs out, each
 * busy CPU is either using the quota or throttled, which tells how many they were.
 */
static uint64_t wall_time(struct cgroup_throttling gain, struct cgroup_quota quota)
{
	double periods_ns = (double)gain.periods * (double)(quota.period_us * NS_PER_US);
	double used_ns = (double)gain.periods * (double)(quota.quota_us * NS_PER_US);
	double cpus = periods_ns > 0 ? ((double)gain.ns + used_ns) / periods_ns : 1;

	return (uint64_t)((double)gain.ns / MAX(cpus, 1));
}

/* Unless it was read at the last refresh, a gain may be from any time before. */
static void read_entry(struct quota_entry *entry, bool after_gap)
{
	struct cgroup_throttling before = entry->so_far;
	int result = contention_throttling(entry->path, &entry->so_far);
	struct cgroup_throttling gain = { subtract_capped(entry->so_far.periods, before.periods),
					  subtract_capped(entry->so_far.ns, before.ns) };

	entry->last = (struct throttle){ .status = result		  ? STATUS_UNSUPPORTED
						   : after_gap && gain.ns ? STATUS_PENDING
									  : STATUS_OK };
	if (entry->last.status != STATUS_OK || !gain.ns)
		return;
	entry->last.quota = contention_quota(entry->path);
	entry->last.ns = wall_time(gain, entry->last.quota);
	entry->last.cgroup = entry->name;
}

static const struct quota_entry *read_cgroup(struct quotas *self, const char *path)
{
	struct quota_entry *entry;

	HASH_FIND_STR(self->by_path, path, entry);

	bool is_new = !entry;

	if (is_new) {
		entry = xcalloc(1, sizeof(*entry) + strlen(path) + 1);
		memcpy(entry->path, path, strlen(path) + 1);
		entry->name = task_new(&(struct task){ .cgroup = path });
		HASH_ADD_KEYPTR(hh, self->by_path, entry->path, strlen(path), entry);
	}
	if (is_new || entry->round != self->round)
		read_entry(entry, is_new || entry->round + 1 != self->round);
	entry->round = self->round;
	return entry;
}

static struct throttle longest_from(struct quotas *self, const struct quota_entry *entry)
{
	struct throttle longest = entry->last;
	AUTO_FREE char *path = xstrdup(entry->path);

	/* In a container, the cgroups at the top may not be mounted. */
	for (char *slash; path[1] && (slash = strrchr(path, '/'));) {
		slash[slash == path] = '\0';

		struct throttle above = read_cgroup(self, path)->last;

		if (above.ns > longest.ns || (above.status == STATUS_PENDING && !longest.ns))
			longest = above;
	}
	return longest;
}

struct throttle quotas_read_noting(struct quotas *self, pid_t pid, pid_t tid,
				   struct last_cgroup *last)
{
	AUTO_FREE char *path = proc_thread_cpu_cgroup(pid, tid);

	*last = (struct last_cgroup){ path ? read_cgroup(self, path) : NULL, self->round };
	return path ? longest_from(self, last->entry) : (struct throttle){ .status = STATUS_LOST };
}

struct throttle quotas_read(struct quotas *self, pid_t pid, pid_t tid)
{
	return quotas_read_noting(self, pid, tid, &(struct last_cgroup){ 0 });
}

bool quotas_were_kept(struct quotas *self, const struct last_cgroup *last, unsigned age_max)
{
	if (!last->entry || last->round + MIN(age_max, ROUNDS_KEPT) < self->round)
		return false;

	struct throttle throttle = longest_from(self, read_cgroup(self, last->entry->path));

	return throttle.status == STATUS_OK && !throttle.ns;
}
