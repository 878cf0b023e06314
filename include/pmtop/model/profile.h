/* Where a target's samples fell, since profiling began. Immutable once published. */
#ifndef PMTOP_MODEL_PROFILE_H
#define PMTOP_MODEL_PROFILE_H

#include <sys/types.h>

#include "pmtop/model/row.h"

/* The tasks to sample. */
struct profile_target {
	struct profile_task {
		pid_t pid, tid;	   /* tid 0 for the whole process */
		uint64_t start_ns; /* 0 to take whichever task has the id */
	} * tasks;
	size_t count;
	bool descendants;
	bool by_command; /* a function is listed once for each command that ran it */
	bool held;	 /* a command that has yet to exec */
};

/* How often to sample. If a period is given, the frequency is unused. */
struct profile_rate {
	uint64_t frequency, period;
};

struct profile_count {
	uint64_t samples;
	uint64_t weight; /* the sum of the periods that they were taken with */
};

/*
 * Arrays of counts have one for each slot. On a hybrid CPU these are followed by one for each slot
 * and core type, at this index.
 */
static inline size_t profile_core_index(const struct layout *layout, size_t slot, size_t core)
{
	return layout->slot_count + slot * layout->core_count + core;
}

static inline size_t profile_counts_length(const struct layout *layout)
{
	return layout->slot_count * (1 + layout->core_count);
}

struct profile_function {
	char *symbol, *object;
	char *command; /* NULL unless the profile is by command */
	struct profile_count *counts;
};

struct profile {
	struct layout *layout;
	uint64_t span_ns, cpu_ns;
	uint64_t lost, throttled;
	unsigned backoffs; /* times the rate was halved after loss or throttling */
	struct profile_rate rate;
	size_t rings;
	bool ended;	   /* the target has exited */
	bool raced;	   /* some threads may have been missed */
	int exit_status;   /* of a launched command, or -1 */
	size_t lead;	   /* the event to rank by */
	struct row *total; /* the counts of the events that were sampled */
	struct profile_count *totals;
	struct profile_function *functions; /* sorted by the lead event, hottest first */
	size_t count;
};

/* Orders the functions by an event's weight. */
void profile_sort(struct profile *profile, size_t event);

void profile_free(struct profile *profile);

#endif
