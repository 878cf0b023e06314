/* Walks a copy of a user stack, by call frame information or else by frame pointers. */
#ifndef PMTOP_SYMBOLS_UNWIND_H
#define PMTOP_SYMBOLS_UNWIND_H

#include "pmtop/symbols/cfi.h"

/* What is known of the code at one address. */
struct unwind_site {
	struct unwind_rule rule;
	struct cfi *cfi; /* these two are for a complex rule */
	uint64_t address;
};

/*
 * Gets an address in each frame's function, from the leaf outwards. Returns false if that is not in
 * any code, or it wants no more.
 */
typedef bool unwind_visitor(void *context, uint64_t address, struct unwind_site *site);

/* `sampled` has a word for each bit of SAMPLED_REGISTERS. */
void registers_load(struct registers *registers, const uint64_t *sampled);

/* Returns whether it reached the outermost frame. The stack's bytes may be anything. */
bool unwind(struct registers *registers, const struct stack_copy *stack, unwind_visitor *visit,
	    void *context);

#endif
