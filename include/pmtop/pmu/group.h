/* One kernel group: events that are scheduled together, on one PMU. */
#ifndef PMTOP_PMU_GROUP_H
#define PMTOP_PMU_GROUP_H

#include "pmtop/pmu/event.h"

/* How a member's count reaches a slot of the layout. */
struct group_output {
	size_t member, slot;
	int sign;	  /* 1 or -1; or 0 for an event that is always 0 on this PMU */
	bool perf_metric; /* see topdown.h */
};

/* Start from all zeros but the PMU. */
struct group {
	union perf_attr *members; /* the leader first */
	size_t count;
	const struct pmu *pmu;	      /* may be NULL */
	struct group_output *outputs; /* what a slot adds comes before what it subtracts */
	size_t output_count;
};

/*
 * Adds what it takes to count an event into a slot, sharing the members that are there already.
 * Returns false if the event can't be in this group.
 */
bool group_add_event(struct group *group, const struct variant *variant, size_t slot);
struct group group_copy(const struct group *group);
void group_free(struct group *group);
bool group_equal(const struct group *a, const struct group *b);

enum group_mode {
	GROUP_ALONE,	   /* one thread or CPU */
	GROUP_WAITING,	   /* the same, left for the caller to enable */
	GROUP_THREADS,	   /* and the threads that it starts */
	GROUP_DESCENDANTS, /* and all that it starts */
	GROUP_TREE,	   /* the same, from its next exec */
};

/* What a leader reads, unless it has a read_format: these words, then each member's value. */
enum {
	GROUP_WORD_COUNT = 0,
	GROUP_WORD_ENABLED = 1,
	GROUP_WORD_RUNNING = 2,
	GROUP_WORDS = 3
};

#define GROUP_MEMBERS_MAX (EVENTS_MAX + 8) /* top-down events bring a few others along */
#define GROUP_WORDS_MAX (GROUP_WORDS + GROUP_MEMBERS_MAX)

/* Stores group->count descriptors. On failure returns -errno, with none left open. */
int group_open(const struct group *group, pid_t tid, int cpu, enum group_mode mode, int *fds);
void group_close(const int *fds, size_t count);

#endif
