#include "sources/percpu/spacers.h"

#include "pmtop/events/pmu/probe.h"

static size_t ticks_in_rotation(size_t groups, unsigned level)
{
	/*
	 * Start at 7: few CPUs have that many busy tasks, and a longer rotation would be slow to
	 * cover short-lived ones.
	 */
	static const size_t primes[] = { 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43 };

	for (size_t i = 0; level && i < ARRAY_SIZE(primes); i++)
		if (primes[i] >= groups && !--level)
			return primes[i];
	return groups;
}

/*
 * A software event in a hardware group joins that PMU's rotation, and stays in it after the leader
 * is closed.
 */
static int open_spacer(int cpu, const struct group *group)
{
	union perf_attr hardware = group->members[0], dummy = probe_dummy();

	hardware.fields.disabled = 1;

	int leader = perf_open(&hardware, -1, cpu, -1);
	int fd = leader < 0 ? leader : perf_open(&dummy, -1, cpu, leader);

	perf_close(leader);
	return fd;
}

void spacers_open(struct spacers *spacers, int cpu, const struct plan *plan,
		  const struct group *group)
{
	size_t index = 0, later = 0;

	if (plan_core_type(plan, group) < 0)
		return;
	for (size_t i = 0; i < plan->group_count; i++) {
		index += plan->groups[i].pmu == group->pmu && &plan->groups[i] < group;
		later += plan->groups[i].pmu == group->pmu && &plan->groups[i] > group;
	}

	size_t groups = index + 1 + later, all = ticks_in_rotation(groups, spacers->level) - groups;

	for (size_t i = all * index / groups;
	     i < all * (index + 1) / groups && spacers->count < SPACERS_MAX; i++)
		spacers->fds[spacers->count++] = open_spacer(cpu, group);
}

void spacers_close(struct spacers *spacers)
{
	group_close(spacers->fds, spacers->count);
	spacers->count = 0;
}
