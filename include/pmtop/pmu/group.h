/* One kernel group: events that are scheduled together, on one PMU. */
#ifndef PMTOP_PMU_GROUP_H
#define PMTOP_PMU_GROUP_H

#include "pmtop/pmu/encode.h"

#define NO_SLOT SIZE_MAX

struct group_member {
	union perf_attr attr;
	size_t slot; /* or NO_SLOT for a leader that is there only because the PMU wants it */
};

struct group {
	struct group_member *members; /* the leader first */
	size_t count;
	const struct pmu *pmu; /* may be NULL */
};

enum group_mode {
	GROUP_ALONE,	   /* one thread or CPU */
	GROUP_WAITING,	   /* the same, left for the caller to enable */
	GROUP_THREADS,	   /* and the threads that it starts */
	GROUP_DESCENDANTS, /* and all that it starts */
	GROUP_TREE,	   /* the same, from its next exec */
};

/* What a leader reads, unless it has a read_format: these words, then each member's value. */
enum {
	GROUP_WORD_COUNT,
	GROUP_WORD_ENABLED,
	GROUP_WORD_RUNNING,
	GROUP_WORDS
};

#define GROUP_WORDS_MAX (GROUP_WORDS + EVENTS_MAX + 1)

/* Stores group->count descriptors. On failure returns -errno, with none left open. */
int group_open(const struct group *group, pid_t tid, int cpu, enum group_mode mode, int *fds);
void group_close(const int *fds, size_t count);

/*
 * Whether the group ever gets the counters it needs. Opening is no proof: the kernel checks a
 * group against an empty PMU, while the NMI watchdog may hold a counter.
 */
bool group_runs(const struct group *group);

#endif
