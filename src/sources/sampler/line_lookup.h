/*
 * Reading debug information is slow, so a frame gets its line only when that is wanted. Until then
 * a placeholder stands for its address. Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_SAMPLER_LINE_LOOKUP_H
#define PMTOP_SOURCES_SAMPLER_LINE_LOOKUP_H

#include "pmtop/symbols/object.h"

struct line_lookup {
	struct sampled_address *addresses, *by_placeholder;
	struct object_lines *readers; /* of what line_lookup_ask() has asked for */
	size_t reader_count;
	size_t kept;	     /* by the last sweep */
	struct object *open; /* the one object whose debug information is in memory, or NULL */
	struct source_file *files; /* those that have been read, for the view of source lines */
	size_t file_count;
	uint64_t file_bytes;
};

void line_lookup_free(struct line_lookup *self);

/* The placeholder for an address in a function. The reference is kept until the next call. */
struct stack_frame *line_lookup_defer(struct line_lookup *self, struct stack_frame *function,
				      struct object *object, uint64_t address);

/* Finds the lines of an object, with their text; or of EVERY_OBJECT, without; or, for "", none. */
void line_lookup_resolve(struct line_lookup *self, const char *object);

/*
 * Has a frame's line found in the background, if it is one of these placeholders. Returns whether
 * that has yet to be collected.
 */
bool line_lookup_ask(struct line_lookup *self, struct stack_frame *frame);

/* Takes in the lines that have been found. With `waits`, it first waits for those that are quick.
 */
void line_lookup_collect(struct line_lookup *self, bool waits);

#endif
