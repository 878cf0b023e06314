/* Samples a target, and reports its functions. One thread calls it, a step at a time. */
#ifndef PMTOP_SOURCES_SAMPLER_PROFILER_H
#define PMTOP_SOURCES_SAMPLER_PROFILER_H

#include "pmtop/base/error.h"
#include "pmtop/sources/sampler/sampling_plan.h"

#define PROFILER_FREQUENCY 997 /* a prime, to stay out of step with a program's timers */

struct profiler;

/* The target must outlive it. */
struct profiler *profiler_new(const struct profile_target *target,
			      const struct profiler_options *options, struct error *error);
void profiler_free(struct profiler *self);

/* It becomes readable when samples are piling up. */
int profiler_descriptor(const struct profiler *self);

/*
 * Takes the samples that are in the rings, and keeps their rate in bounds. Returns the time at
 * which to call it again.
 */
uint64_t profiler_work(struct profiler *self);

/* Doubles or halves the rate of samples, keeping those so far. */
void profiler_change_rate(struct profiler *self, bool faster);

bool profiler_target_alive(const struct profiler *self);

/* What has been gathered, with source lines as in struct request. The caller frees it. */
struct profile *profiler_report(struct profiler *self, const char *lines_of);

#endif
