/* Counts each process once over many intervals, and remembers only those that may be seen again. */
#ifndef PMTOP_VIEW_TABLE_PROCESS_TALLY_H
#define PMTOP_VIEW_TABLE_PROCESS_TALLY_H

#include "pmtop/model/frame.h"

/* Start from all zeros. */
struct process_tally {
	size_t count; /* of all the different processes so far */
	/* Private. */
	struct tallied_process *by_key;
	struct tallied_list {
		struct tallied_process *first; /* the one that was seen longest ago */
		size_t count;
	} living, exited;
	size_t most_living;
	uint64_t frames;
};

/* Finds or adds the process of a task's row. It is valid until process_tally_end_frame(). */
struct tallied_process *process_tally_see(struct process_tally *self, const struct row *row);

/* Adds 1 to *counter, unless this process has been counted in it before. */
void process_tally_count(struct tallied_process *process, size_t *counter);

void process_tally_end_frame(struct process_tally *self, const struct frame *frame);
void process_tally_clear(struct process_tally *self);

#endif
