/* Makes a profile from records. It knows nothing of where they come from. */
#ifndef PMTOP_SOURCES_SAMPLER_PROFILE_BUILDER_H
#define PMTOP_SOURCES_SAMPLER_PROFILE_BUILDER_H

#include "sources/sampler/line_lookup.h"
#include "sources/sampler/off_cpu.h"
#include "sources/sampler/sleeping_stacks.h"

struct profile_builder {
	struct processes processes;
	struct stack_namer namer;
	struct sleeping_stacks asleep;
	struct line_lookup lines;
	struct off_cpu off_cpu;
	uint64_t lost, throttled; /* as the records tell */

	/* Private. */
	struct profile_detail detail;
	struct stack_frames frames;
	struct stack_table stacks;
};

/* The target must outlive it. `length` is that of the profile's arrays of counts. */
void profile_builder_init(struct profile_builder *self, const struct profile_target *target,
			  struct profile_detail detail, size_t length);
void profile_builder_free(struct profile_builder *self);

/* Takes each record as soon as it is read, in any order. */
void profile_builder_preview(struct profile_builder *self, const struct perf_record *record);

/*
 * These take each record again, in order of time: a sample with what it adds to each count, and
 * any other with its wall time. The first returns whether the sample was the target's.
 */
bool profile_builder_add_sample(struct profile_builder *self, const struct perf_record *sample,
				const struct sample_sum *weights);
void profile_builder_add(struct profile_builder *self, const struct perf_record *record,
			 uint64_t wall_ns);

/* One of a stack's frames, with room for its line. The reference is kept until the next call. */
struct stack_frame *profile_builder_frame_at(struct profile_builder *self,
					     const struct named_stack *stack, size_t index);

/* Forgets what is no longer needed of processes and their code. */
void profile_builder_sweep(struct profile_builder *self);

/*
 * Gives its stacks and functions to a profile that has a layout and a lead event. `unsampled` is
 * what no sample stands for, and `lines_of` is as in struct request.
 */
void profile_builder_report(struct profile_builder *self, struct profile *profile,
			    const struct sample_sum *unsampled, const char *lines_of);

/* Forgets the samples and losses so far. */
void profile_builder_restart(struct profile_builder *self);

#endif
