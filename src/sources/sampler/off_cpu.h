/*
 * Weighs stacks by the time that threads spend off the CPU. The kernel records every switch, which
 * is cheap, but copies a stack only at one switch in every `period`. Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_SAMPLER_OFF_CPU_H
#define PMTOP_SOURCES_SAMPLER_OFF_CPU_H

#include "sources/sampler/stack_namer.h"

struct off_cpu {
	struct processes *processes;
	struct stack_table *stacks; /* gets the time, in its first slot */
	bool by_thread;		    /* the events are on threads, not on CPUs */
	uint64_t period;	    /* that switches are now sampled with */
	uint64_t counted_since;	    /* when the switches began to be counted */
	unsigned losses;	    /* times that records may have been missed */

	/* Private. */
	uint8_t *sampled; /* a bit for each thread that has had a sample; NULL before the first */
	struct sleeper *sleepers;
	struct sleeper *stackless; /* those whose stacks have yet to be asked for, oldest first */
	uint64_t switches;
	uint64_t added_ns;
	struct short_waits {
		uint64_t period, samples;
		uint64_t all_ns, sampled_ns;
	} recent;
};

void off_cpu_free(struct off_cpu *self);

/* Both take their records in the order of their times. */
void off_cpu_add_sample(struct off_cpu *self, const struct perf_record *sample,
			const struct named_stack *stack);
void off_cpu_add_switch(struct off_cpu *self, const struct perf_record *record);

/* A new thread may have the id of one whose last switch was its exit. */
void off_cpu_add_thread(struct off_cpu *self, pid_t tid);

/*
 * For a thread that may have been off the CPU `since` a time at which it had events, with no record
 * of that. Records that have yet to be handled overrule it.
 */
void off_cpu_add_unseen(struct off_cpu *self, pid_t pid, pid_t tid, uint64_t since);

/*
 * Takes a thread whose wait has no stack and may soon count for its own time, or with `all` would
 * if it were flushed. The second takes over the array and its frames, which are from the leaf to
 * the command.
 */
bool off_cpu_take_stackless(struct off_cpu *self, uint64_t now, bool all,
			    struct profile_task *thread);
void off_cpu_give_stack(struct off_cpu *self, pid_t tid, struct stack_frame **frames, size_t count,
			uint64_t read_at);

/*
 * Call it when records may have been missed, as a thread may then have woken unseen. None was
 * missed until `whole_until`, which is 0 if that is unknown.
 */
void off_cpu_note_lost_records(struct off_cpu *self, uint64_t whole_until);

/* Adds the time so far of the threads that are still off the CPU. */
void off_cpu_flush(struct off_cpu *self, uint64_t now);

/* The period that keeps the samples near rate.frequency. It is rate.period if that will do. */
uint64_t off_cpu_choose_period(struct off_cpu *self, struct profile_rate rate, uint64_t now,
			       bool overflowed);

#endif
