/* Makes a profile from records. It knows nothing of where they come from. */
#ifndef PMTOP_SOURCES_SAMPLER_PROFILE_BUILDER_H
#define PMTOP_SOURCES_SAMPLER_PROFILE_BUILDER_H

#include "sources/sampler/line_lookup.h"
#include "sources/sampler/off_cpu.h"
#include "sources/sampler/sampled_objects.h"
#include "sources/sampler/sleeping_stacks.h"

struct profile_builder {
	struct processes processes;
	struct stack_namer namer;
	struct sleeping_stacks asleep;
	struct line_lookup lines;
	struct off_cpu off_cpu;
	struct sampled_objects objects;
	bool may_rename;	  /* every frame keeps its address, for profile_builder_rename() */
	uint64_t lost, throttled; /* as the records tell */

	/* Private. */
	struct profile_detail detail;
	struct stack_frames frames;
	struct stack_table stacks;
	struct stack_table closed; /* see profile_builder_close(); it has no nodes otherwise */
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

/* Replaces a stack's frames by placeholders for their places, where those may be wanted. */
void profile_builder_place(struct profile_builder *self, struct named_stack *stack);

/* Gives each of `objects` its share of the stacks that will be reported next. */
void profile_builder_weigh_objects(struct profile_builder *self);

/* Loads an object again, for its new debug file, and names all its samples so far by that. */
void profile_builder_rename(struct profile_builder *self, struct object *object);

/* Has the debug information read that a report will need; `lines_of` is as in struct request. */
void profile_builder_read_ahead(struct profile_builder *self, const char *lines_of);

/* Forgets what is no longer needed of processes and their code. */
void profile_builder_sweep(struct profile_builder *self);

/*
 * Sets the samples so far aside for the next report, and forgets the losses. So later samples can
 * be taken while that report waits.
 */
void profile_builder_close(struct profile_builder *self);

/* Asks for the lines and inlined functions that the next report needs. */
void profile_builder_ask(struct profile_builder *self, const char *lines_of);

/*
 * Gives its stacks and functions to a profile that has a layout and a lead event. `unsampled` is
 * what no sample stands for.
 */
void profile_builder_report(struct profile_builder *self, struct profile *profile,
			    const struct sample_sum *unsampled, const char *lines_of);

/* Once the samples that were set aside have been reported. */
void profile_builder_forget_closed(struct profile_builder *self);

#endif
