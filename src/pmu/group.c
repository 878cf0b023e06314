#include "pmtop/pmu/group.h"

#include "pmtop/sys/clock.h"
#include "pmtop/sys/self.h"

/* Long enough for the kernel to rotate another program's events off the counters. */
#define TRIAL_STEPS 8
#define TRIAL_FIRST_STEP_NS (50 * NS_PER_US)

void group_close(const int *fds, size_t count)
{
	/* Leader last, or its siblings would each become a group for a moment. */
	while (count)
		perf_close(fds[--count]);
}

int group_open(const struct group *group, pid_t tid, int cpu, enum group_mode mode, int *fds)
{
	for (size_t i = 0; i < group->count; i++) {
		union perf_attr attr = group->members[i].attr;

		if (!attr.fields.read_format)
			attr.fields.read_format = PERF_FORMAT_GROUP |
						  PERF_FORMAT_TOTAL_TIME_ENABLED |
						  PERF_FORMAT_TOTAL_TIME_RUNNING;
		attr.fields.inherit = mode >= GROUP_THREADS;
		attr.fields.inherit_thread = mode == GROUP_THREADS;
		/* Only the leader waits: a disabled sibling would read 0 at full coverage. */
		attr.fields.disabled = i == 0;
		attr.fields.enable_on_exec = i == 0 && mode == GROUP_TREE;
		fds[i] = perf_open(&attr, tid, cpu, i ? fds[0] : -1);
		if (fds[i] < 0) {
			group_close(fds, i);
			return fds[i];
		}
	}

	int result = mode == GROUP_WAITING || mode == GROUP_TREE || !group->count
			     ? 0
			     : perf_enable(fds[0]);

	if (result)
		group_close(fds, group->count);
	return result;
}

static bool move_to(const struct cpu_list *cpus)
{
	for (size_t i = 0; i < cpus->count; i++)
		if (self_pin(cpus->items[i]))
			return true;
	return false;
}

bool group_runs(const struct group *group)
{
	uint64_t words[GROUP_WORDS_MAX];
	int fds[EVENTS_MAX + 1] = { -1 };
	bool confined = group->pmu && group->pmu->cpus.count;

	if (group_open(group, 0, -1, GROUP_ALONE, fds))
		return false;

	bool moved = confined && move_to(&group->pmu->cpus);
	/* Where pmtop may not run on that core type, opening is all that can be tried. */
	bool runs = confined && !moved;

	for (unsigned step = 0; !runs && step < TRIAL_STEPS; step++) {
		clock_spin(TRIAL_FIRST_STEP_NS << step);
		runs = perf_read(fds[0], words, ARRAY_SIZE(words)) > GROUP_WORDS &&
		       words[GROUP_WORD_RUNNING];
	}
	if (moved)
		self_unpin();
	group_close(fds, group->count);
	return runs;
}
