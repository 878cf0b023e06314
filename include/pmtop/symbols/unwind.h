/* Walks a copy of a user stack, by call frame information or else by frame pointers. */
#ifndef PMTOP_SYMBOLS_UNWIND_H
#define PMTOP_SYMBOLS_UNWIND_H

#include "pmtop/linux/system_calls.h"
#include "pmtop/symbols/frame_search.h"

/*
 * Gets an address in each frame's function, from the leaf outwards. Returns false if that is not in
 * any code, or it wants no more.
 */
typedef bool unwind_visitor(void *context, uint64_t address, struct unwind_site *site);

/* `sampled` has a word for each bit of SAMPLED_REGISTERS. */
void registers_load(struct registers *registers, const uint64_t *sampled);

/* The few that are known of a thread that sleeps. */
void registers_load_call(struct registers *registers, const struct system_call *call);

/*
 * Returns whether it reached the outermost frame. The stack's bytes may be anything. With `code`,
 * which may be NULL, it searches for the frames that the tables and the registers don't give.
 */
bool unwind(struct registers *registers, const struct stack_copy *stack, struct process_code *code,
	    unwind_visitor *visit, void *context);

#endif
