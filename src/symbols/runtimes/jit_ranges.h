/* The lines of a JIT's map that are in force, by address. Zero-initialize the struct. */
#ifndef PMTOP_SYMBOLS_RUNTIMES_JIT_RANGES_H
#define PMTOP_SYMBOLS_RUNTIMES_JIT_RANGES_H

#include "pmtop/model/stack_frame.h"

#define JIT_RANGES_MAX 500000
#define JIT_RANGES_MAX_TEXT "500,000"

/* Times are those of clock_now(). */
struct jit_range {
	uint64_t start, end;
	uint64_t valid_from;	  /* until this time, other code may have been there */
	uint64_t changed_at;	  /* the same, as the code itself has shown */
	uint64_t valid_until;	  /* when its entry had been replaced; UINT64_MAX if it hasn't */
	struct stack_frame *name; /* NULL until it is sampled */
	struct jit_range *prev, *next;
	bool is_in_use; /* it has been sampled since it was last the oldest */
	char text[];
};

struct jit_ranges {
	void *tree; /* of tsearch() */
	struct jit_range *oldest;
	size_t count;
	bool has_dropped; /* some, to stay within the limit */
};

struct jit_line {
	uint64_t start, end;
	const char *text;
	uint64_t written_by;
};

/*
 * The line replaces those parts of others that it overlaps. `earlier` is what the file had before
 * it was written anew. At the limit, the oldest line that is not in use makes room.
 */
void jit_ranges_add(struct jit_ranges *self, const struct jit_line *line,
		    const struct jit_ranges *earlier);

struct jit_range *jit_ranges_find(const struct jit_ranges *self, uint64_t address);
void jit_ranges_free(struct jit_ranges *self);

#endif
