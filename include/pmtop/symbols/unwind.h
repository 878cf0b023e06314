/*
 * Walks a copy of a user stack, by call frame information, by the code, or else by frame pointers.
 * Where the copy ends, the kernel's chain of frame pointers may lead on.
 */
#ifndef PMTOP_SYMBOLS_UNWIND_H
#define PMTOP_SYMBOLS_UNWIND_H

#include "pmtop/linux/system_calls.h"
#include "pmtop/symbols/frame_search.h"

/*
 * Gets an address in each frame's function, from the leaf outwards. Returns false if that is not in
 * any code, or it wants no more. For frames that were skipped, `site` is NULL.
 */
typedef bool unwind_visitor(void *context, uint64_t address, struct unwind_site *site);

/* `sampled` has a word for each bit of SAMPLED_REGISTERS. */
void registers_load(struct registers *registers, const uint64_t *sampled);

/* The few that are known of a thread that sleeps. */
void registers_load_call(struct registers *registers, const struct system_call *call);

struct unwind_result {
	bool reaches_root;
	bool by_chain;	  /* its last frames are from that */
	uint64_t goes_on; /* where the stack that it lacks starts; or 0 */
};

/* The stack's bytes and the chain may be anything. */
struct unwind_result unwind(struct registers *registers, const struct stack_copy *stack,
			    struct frame_chain chain, struct process_code *code,
			    unwind_visitor *visit, void *context);

#endif
