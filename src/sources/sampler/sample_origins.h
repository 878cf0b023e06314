/* Tells from a sample's id which event took it, and so what it weighs. Zero-initialize it. */
#ifndef PMTOP_SOURCES_SAMPLER_SAMPLE_ORIGINS_H
#define PMTOP_SOURCES_SAMPLER_SAMPLE_ORIGINS_H

#include "sources/sampler/perf_record.h"
#include "sources/sampler/sampling_periods.h"

struct sample_origin {
	uint64_t id;
	const struct group *group; /* of the plan */
	size_t member;
	unsigned turn;
	pid_t pid; /* the process that the event was opened on, or -1 for a CPU */
	uint64_t period;
	uint64_t earlier_period, changed_at;
	bool closed; /* unread samples may still refer to it */
};

/* Append events as they are opened. The kernel's ids only increase, so they stay sorted. */
struct sample_origins {
	struct sample_origin *items;
	size_t count;
};

/* Call it once the samples of the events that were closed have been handled. */
void sample_origins_forget_closed(struct sample_origins *self);

/* Notes that the events have these periods since `time`. */
void sample_origins_change_periods(struct sample_origins *self,
				   const struct sampling_periods *periods, uint64_t time);

/* Returns NULL for a record that is no sample of these events. */
const struct sample_origin *sample_origins_find(const struct sample_origins *self,
						const struct perf_record *record);

/* Stores what a sample that was taken at `time` adds to each of a profile's counts. */
void sample_origin_weigh(const struct sample_origin *origin, const struct plan *plan, uint64_t time,
			 struct sample_sum *weights);

#endif
