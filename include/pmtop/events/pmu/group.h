/* A perf_event group: events that the kernel schedules together, on one PMU. */
#ifndef PMTOP_EVENTS_PMU_GROUP_H
#define PMTOP_EVENTS_PMU_GROUP_H

#include "pmtop/events/pmu/event.h"

/* Says which slot of the layout a member's count is added to, or subtracted from. */
struct group_output {
	size_t member, slot;
	/* 1 adds and -1 subtracts. 0 is for an event that is always 0 on this PMU. */
	int sign;
	bool perf_metric; /* It comes from Intel's PERF_METRICS register; see topdown.h. */
};

/* To make one, set `pmu` and zero the rest. */
struct group {
	union perf_attr *members; /* The leader is first. */
	size_t count;
	const struct pmu *pmu;	      /* may be NULL */
	struct group_output *outputs; /* A slot's additions come before its subtractions. */
	size_t output_count;
};

/*
 * Adds the members needed to count an event into a slot, reusing identical members that the group
 * already has. Returns false if the event can't be in this group.
 */
bool group_add_event(struct group *group, const struct variant *variant, size_t slot);
struct group group_copy(const struct group *group);
void group_free(struct group *group);
bool group_equal(const struct group *a, const struct group *b);

/*
 * A uprobe can't be inherited: the kernel would read its path from the memory of the task that
 * forks, and fail the fork.
 */
static inline bool group_can_inherit(const struct group *group)
{
	return !group->count || !*group->members[0].uprobe_path;
}

enum group_mode {
	GROUP_ALONE,	   /* Counts one thread or one CPU. */
	GROUP_WAITING,	   /* Like GROUP_ALONE, but the caller enables it. */
	GROUP_THREADS,	   /* Also counts the threads that the thread starts. */
	GROUP_DESCENDANTS, /* Also counts the threads and processes that it starts. */
	GROUP_TREE,	   /* Like GROUP_DESCENDANTS, but begins at the next exec. */
	GROUP_EXEC,	   /* Like GROUP_ALONE, but begins at the next exec. */
	GROUP_CGROUP,	   /* Counts one CPU while it runs the cgroup whose descriptor is `tid`. */
};

/*
 * Reading a leader gives these words and then each member's value, unless the leader sets its own
 * read_format.
 */
enum {
	GROUP_WORD_COUNT = 0,
	GROUP_WORD_ENABLED = 1,
	GROUP_WORD_RUNNING = 2,
	GROUP_WORDS = 3
};

#define GROUP_MEMBERS_MAX (EVENTS_MAX + 8) /* Top-down events need a few extra members. */
#define GROUP_WORDS_MAX (GROUP_WORDS + GROUP_MEMBERS_MAX)

/* Stores group->count descriptors. On failure returns -errno, with none left open. */
int group_open(const struct group *group, pid_t tid, int cpu, enum group_mode mode, int *fds);
void group_close(const int *fds, size_t count);

#endif
