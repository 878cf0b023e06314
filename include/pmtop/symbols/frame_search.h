/*
 * Finds a frame that the unwind tables don't give: in code that has none, such as musl's, or where
 * they need a register that is unknown, as most of a sleeping thread's are.
 *
 * A stack is full of the return addresses of calls that have ended, so one is never taken just for
 * being there. The function's code must put it at that place, and it must follow a call that can
 * lead to that function.
 */
#ifndef PMTOP_SYMBOLS_FRAME_SEARCH_H
#define PMTOP_SYMBOLS_FRAME_SEARCH_H

#include "pmtop/symbols/cfi.h"
#include "pmtop/symbols/code_flow.h"
#include "pmtop/symbols/symtab.h"

/* What is known of the code at one address. */
struct unwind_site {
	struct unwind_rule rule;
	struct cfi *cfi;
	uint64_t address;	      /* in its file */
	const struct symtab *symbols; /* NULL for generated code */
};

/* What searches have found at one address of a file. It starts as zeros. */
struct search_result {
	struct unwind_rule rule;
	bool found;
	unsigned failures;
};

struct process_code {
	struct code_flow *flow; /* open */
	/* Returns whether an address is in any code. `site` may be NULL. */
	bool (*describe)(void *context, uint64_t address, struct unwind_site *site);
	/* Where the result for an address is kept; or NULL. Without this, each frame is searched
	 * for. */
	struct search_result *(*result_at)(void *context, uint64_t address, bool interrupted);
	void *context;
	bool is_spent; /* searches have taken too long, so only their results are to be used */
	/* Set when the next frame's function is known, but not which of its calls it is in. */
	bool call_is_uncertain;
	size_t words_read; /* of the stack, which is limited */
};

struct return_addresses {
	uint64_t items[64];
	size_t count;
	bool enough; /* they did not end at a cut */
	bool reaches_root;
};

struct frame_search {
	struct process_code *code;
	const struct registers *registers;
	const struct stack_copy *stack;
	const struct unwind_site *site;
	bool interrupted; /* the pc is no return address */
	/* Finds the callers that a rule would lead to. It may be NULL. */
	void (*try_rule)(const void *walk, const struct unwind_rule *rule,
			 struct return_addresses *found);
	const void *walk;
};

/* A rule of UNWIND_NONE says that the frame pointer leads to the caller. */
bool frame_search_rule(const struct frame_search *self, struct unwind_rule *rule);

enum verdict {
	VERDICT_NO,
	VERDICT_MAYBE,
	VERDICT_YES
};

/* Whether the function's code shows that it has set up a frame pointer. */
bool frame_search_keeps_fp(const struct frame_search *self);

/* Whether it shows that the function returns with no need to restore the caller's. */
bool frame_search_leaves_fp(const struct frame_search *self);

/* Whether a word follows a call that can lead to the function. */
bool frame_search_may_return(const struct frame_search *self, uint64_t word);

/*
 * The frame pointer skips the caller of a function that sets up none, and leads to `word`. The call
 * before that names the caller, whose code must then call the function. With VERDICT_YES, *caller
 * is the return address.
 */
enum verdict frame_search_skipped(const struct frame_search *self, uint64_t word, uint64_t *caller);

/* On Arm a leaf keeps its return address in a register. Its caller's frame can tell that. */
bool frame_search_link(const struct frame_search *self, const struct unwind_rule *rule,
		       uint64_t *link);

#endif
