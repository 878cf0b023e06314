/*
 * The tasks that did not run in an interval. They would be most of a recording, so a line lists all
 * of them only now and then. The lines after it name that line, and give what differs from it.
 */
#ifndef PMTOP_SOURCES_RECORDING_SLEEPERS_H
#define PMTOP_SOURCES_RECORDING_SLEEPERS_H

#include "pmtop/model/frame.h"

/* Those of a line that lists them all. Start from all zeros. */
struct sleepers {
	uint64_t time_ns; /* of that line; 0 if there is none */
	struct layout *layout;
	struct row_list rows;
	size_t later_lines, later_rows; /* what has been written as differences from it */
};

/* What one line says about its sleepers. */
struct sleepers_change {
	uint64_t from_ns; /* the time of the line that it builds on, or 0 */
	size_t *dropped;  /* rising indices of that line's sleepers that no longer hold */
	size_t dropped_count;
	struct row_list added;
};

void sleepers_clear(struct sleepers *self);
void sleepers_change_free(struct sleepers_change *change);

/* How to write the frame's sleepers that the selection has: as a difference, if that pays. */
struct sleepers_change sleepers_compare(const struct sleepers *self, const struct frame *frame,
					const struct selection *selection);

/* Call it once a line with that change has been written or read. */
void sleepers_note(struct sleepers *self, const struct frame *frame,
		   const struct sleepers_change *change);

/*
 * Puts the sleepers among a frame's rows. Returns false, having added only the change's own, if it
 * builds on other sleepers than these.
 */
bool sleepers_restore(const struct sleepers *self, const struct sleepers_change *change,
		      struct frame *frame);

#endif
