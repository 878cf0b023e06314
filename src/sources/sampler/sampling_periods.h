/*
 * Chooses the period of each event. The kernel's frequency mode is not used: it changes the period
 * faster than a program's phases change, so the events of a quiet phase go to the burst after it.
 * Here a period holds for many samples, and changes only when their rate is far from the frequency.
 */
#ifndef PMTOP_SOURCES_SAMPLER_SAMPLING_PERIODS_H
#define PMTOP_SOURCES_SAMPLER_SAMPLING_PERIODS_H

#include "pmtop/sources/sampler/sampling_plan.h"

struct sampling_periods {
	struct profile_rate rate;

	/* Private. */
	const struct plan *plan;
	bool stacks, off_cpu;
	struct event_period *events;
};

/* The plan must outlive it. The options' rate must have a frequency. */
void sampling_periods_init(struct sampling_periods *self, const struct plan *plan,
			   const struct profiler_options *options);
void sampling_periods_free(struct sampling_periods *self);

/*
 * A software event happens at the same places in each round of a loop, so one period can meet the
 * same few places for ever. Such a group is opened twice, with two primes that take turns. Each
 * also comes back to the loop at another place than where it left.
 */
bool sampling_periods_take_turns(const struct sampling_periods *self, const struct group *group);

/* `turn` is 0, or 1 for the second of two that take turns. */
uint64_t sampling_periods_of(const struct sampling_periods *self, const struct group *group,
			     size_t member, unsigned turn);

/*
 * Whether the group should be sampled on whole CPUs for a target that is given tasks. Not if its
 * period was given or starts at 1, as other tasks could then flood the rings.
 */
bool sampling_periods_suit_cpus(const struct sampling_periods *self, const struct group *group);

void sampling_periods_set_rate(struct sampling_periods *self, struct profile_rate rate);
void sampling_periods_note_sample(struct sampling_periods *self, const struct group *group,
				  size_t member);

/* What has passed since the last adjustment. */
struct sampling_stretch {
	uint64_t wall_ns, cpu_ns;
	bool has_copies;  /* so the tasks' events must be opened again to change their periods */
	bool shares_cpus; /* the events that suit CPUs are on those */
};

/* Whether there are periods for the next two to change. Those return whether they did. */
bool sampling_periods_adapt(const struct sampling_periods *self);
bool sampling_periods_adjust(struct sampling_periods *self, const struct sampling_stretch *stretch);

/* After a loss of records: lengthens, for good, the periods of the events that are to blame. */
bool sampling_periods_back_off(struct sampling_periods *self);

#endif
