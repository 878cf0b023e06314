/*
 * Samples by thread and time, from which the hottest path of any stretch can be found. When they
 * grow too many, the older ones are merged in pairs, so memory is bounded and no share is biased.
 */
#ifndef PMTOP_SOURCES_SAMPLER_HOT_PATHS_H
#define PMTOP_SOURCES_SAMPLER_HOT_PATHS_H

#include "sources/sampler/line_lookup.h"

struct path_sample {
	pid_t pid, tid;
	uint64_t time, ns; /* when it was taken, and the CPU time that it stands for */
	bool cut;
	bool is_withheld;    /* it is only the mark of hot_paths_withhold() */
	size_t kernel_count; /* the first of the frames */
	size_t count;	     /* 0 for a process's time in the kernel, where that has no samples */
	struct stack_frame *frames[]; /* from the leaf; with placeholders for their lines */
};

/* Set the first, and zero the rest. */
struct hot_paths {
	struct line_lookup *lines;
	struct path_sample **samples; /* by time */
	size_t count, frame_count;
	unsigned seed;
};

struct hot_path {
	const struct path_sample *sample; /* valid until the next is added; NULL without any */
	/* The time of the samples with its leaf, of all samples, and of the process's. */
	uint64_t leaf_ns, all_ns, process_ns;
	uint64_t unsampled_ns; /* of the process, in the kernel */
	bool is_withheld;
};

void hot_paths_free(struct hot_paths *self);
void hot_paths_forget(struct hot_paths *self, pid_t pid);

/* Forgets a process's samples, and notes that at a time its code could not be traced. */
void hot_paths_withhold(struct hot_paths *self, pid_t pid, uint64_t time);

/* Takes over the sample, with the references to its frames. */
void hot_paths_add(struct hot_paths *self, struct path_sample *sample);

/* A tid of 0 stands for all the threads. */
struct hot_path hot_paths_find(struct hot_paths *self, pid_t pid, pid_t tid, uint64_t since);

#endif
