/*
 * Steps by frame records: the caller's frame pointer and the return address, to which a frame
 * pointer points. They lead on where the copy of a stack ends, and from one stack to another. In
 * many programs the register holds anything, so a record is used only for a function that is known
 * to keep one.
 */
#ifndef PMTOP_SYMBOLS_FRAME_RECORDS_H
#define PMTOP_SYMBOLS_FRAME_RECORDS_H

#include "pmtop/symbols/frame_search.h"

#define FRAME_RECORD_SIZE 16

#ifdef __aarch64__
#define FRAME_RECORD_ENDS_FRAME false
#else
#define FRAME_RECORD_ENDS_FRAME true
#endif

struct frame_records {
	struct frame_chain chain;
	/* The record that has the chain's item with this index. Those further on follow from it. */
	uint64_t first;
	size_t first_index;
	size_t next;	  /* the item of the current record, once the copy is left behind; or 0 */
	uint64_t lacking; /* a record that was in neither; or 0 */
};

enum record_step {
	STEP_FAILED,
	STEP_IN_COPY,	 /* the registers are the caller's */
	STEP_BY_RECORDS, /* only its pc and its record are known */
};

/*
 * Changes the registers, which are those of `search`, to the caller's. `sp_is_exact` is of them.
 * Sets *gap if that is not the nearest caller.
 */
enum record_step frame_records_step(struct frame_records *self, const struct frame_search *search,
				    struct registers *registers, bool sp_is_exact, bool *gap);

#endif
