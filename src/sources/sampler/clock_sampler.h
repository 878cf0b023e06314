/*
 * Samples the stacks of processes that are chosen one by one, by cpu-clock. Where it is permitted
 * the events are on the CPUs, as those of a task add to the cost of each of its switches.
 */
#ifndef PMTOP_SOURCES_SAMPLER_CLOCK_SAMPLER_H
#define PMTOP_SOURCES_SAMPLER_CLOCK_SAMPLER_H

#include "sources/sampler/hot_paths.h"
#include "sources/sampler/profile_builder.h"

struct clock_sampler;

/* The samples are named by the first and go to the second. Both must outlive it. */
struct clock_sampler *clock_sampler_new(struct profile_builder *builder, struct hot_paths *paths);
void clock_sampler_free(struct clock_sampler *self);

/* Returns 0 or -errno, and the same again for a process that it already has. */
int clock_sampler_add(struct clock_sampler *self, pid_t pid);

/* Takes in the samples so far. */
void clock_sampler_drain(struct clock_sampler *self);

/* Names the samples that were waiting for symbols. Call it when some have been loaded. */
void clock_sampler_name_early(struct clock_sampler *self);

/* The time that a process's samples stand for which still wait for symbols. */
uint64_t clock_sampler_early_ns(const struct clock_sampler *self, pid_t pid);

/* Keeps up with the processes' threads and exits. Call it after each drain. */
void clock_sampler_follow(struct clock_sampler *self);

#endif
