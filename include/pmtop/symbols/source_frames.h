/* The functions that have code at one address: the real one, and those inlined into it there. */
#ifndef PMTOP_SYMBOLS_SOURCE_FRAMES_H
#define PMTOP_SYMBOLS_SOURCE_FRAMES_H

#include "pmtop/base/util.h"

#define INLINED_MAX 64

/* Its text is safe to print. */
struct source_frame {
	char *function; /* named as a symbol of it would be. NULL for the real function */
	char *file;	/* NULL if it has no line */
	unsigned line;	/* of the address, or else of the call of the frame before */
};

/* From the innermost to the real function. There are none if nothing is known. */
struct source_frames {
	struct source_frame *items;
	size_t count;
};

void source_frames_free(struct source_frames *frames);

#endif
