/* One thread's stack, by name. Immutable once shared, and all its text is safe to print. */
#ifndef PMTOP_MODEL_CALL_STACK_H
#define PMTOP_MODEL_CALL_STACK_H

#include <stdatomic.h>

#include "pmtop/base/util.h"

struct named_frame {
	char *symbol, *object; /* as in a profile */
	char *file;	       /* NULL if it has no line */
	unsigned line;
	bool inlined; /* into the frame before */
};

struct call_stack {
	atomic_uint references;
	struct named_frame *frames; /* root first */
	size_t count;
	bool cut;	    /* it lacks callers above the first */
	bool is_unfinished; /* some lines were still being read; or symbols, and it has no frames */
};

struct call_stack *call_stack_new(void);

/* Adds a callee of the last. It copies the text, and `file` may be NULL. */
void call_stack_add(struct call_stack *stack, const char *symbol, const char *object,
		    const char *file, unsigned line);

/* Both take NULL. */
struct call_stack *call_stack_ref(struct call_stack *stack);
void call_stack_unref(struct call_stack *stack);

/* Whether both have the same functions and lines. NULL equals only NULL. */
bool call_stack_equal(const struct call_stack *a, const struct call_stack *b);

#endif
