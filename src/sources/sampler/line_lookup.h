/*
 * Reading debug information is slow, so a frame gets its line only when that is wanted. Until then
 * a placeholder stands for its address. Zero-initialize the struct.
 */
#ifndef PMTOP_SOURCES_SAMPLER_LINE_LOOKUP_H
#define PMTOP_SOURCES_SAMPLER_LINE_LOOKUP_H

#include "pmtop/symbols/object.h"

struct line_lookup {
	struct sampled_address *addresses;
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

#endif
