/* The instructions of functions. Their samples are the function's `addresses`. */
#ifndef PMTOP_MODEL_LISTING_H
#define PMTOP_MODEL_LISTING_H

#include "pmtop/model/source_text.h"

#define LOOP_DEPTH_MAX 8
#define SEVERAL_VERSIONS "several versions of the file were sampled; profile only one"
#define LISTING_CODE_MAX (UINT64_C(512) << 10) /* bytes */

/* What can run after an instruction, within its function. */
enum successor {
	SUCCESSOR_NEXT,
	SUCCESSOR_EITHER, /* the next, or the target */
	SUCCESSOR_TARGET,
	SUCCESSOR_COMPUTED, /* as by a table of jumps */
	SUCCESSOR_NONE,
	SUCCESSOR_PADDING, /* the next; but it is a nop, which may never run */
	SUCCESSOR_COUNT
};

struct listed_instruction {
	uint64_t address;
	char *text;
	uint32_t length;
	enum successor successor;
	uint32_t target; /* as an offset from the listing's start */
	uint32_t line;	 /* these two are indexes, or 0 for none; the loop is the innermost */
	uint32_t loop;
};

struct listed_line {
	char *file;
	char *inlined; /* the function that the line is in, if that was inlined; or NULL */
	unsigned line;
	struct source_text *source; /* or NULL */
};

/* Instructions that can each lead to every other. They need not lie together. */
struct listed_loop {
	uint32_t first, last; /* indexes of instructions */
	uint32_t parent;
	unsigned depth; /* from 1 */
};

/* One stretch of code that has a name. Overloads have one each. Immutable once it is finished. */
struct listing {
	_Atomic size_t references;
	char *symbol, *object;
	char *build_id;	  /* or NULL */
	uint32_t version; /* tells the object's file from others that have had its path */
	uint64_t start, end;
	char *problem; /* why it has no instructions; or NULL */
	struct listed_instruction *instructions;
	size_t count;
	struct listed_line *lines; /* the first of these, and of the loops, stands for none */
	size_t line_count;
	struct listed_loop *loops;
	size_t loop_count;
	uint64_t digest; /* of all that a recording keeps of it; under 2^53 */
	size_t size;	 /* about what that takes, in bytes */
};

/* These copy and clean their text. A line holds for the instructions that are added after it. */
struct listing *listing_new(const char *symbol, const char *object, const char *build_id,
			    uint32_t version, uint64_t start);
void listing_add_line(struct listing *self, const struct listed_line *line);
void listing_add(struct listing *self, struct listed_instruction instruction);

/* `problem` may be NULL. Returns the listing. */
struct listing *listing_finish(struct listing *self, const char *problem);

/* A part of that. */
void listing_find_loops(struct listing *listing);

struct listing *listing_ref(struct listing *self);
void listing_unref(struct listing *self);

/* The index of the instruction that has an address among its bytes, or else `count`. */
size_t listing_find(const struct listing *self, uint64_t address);

/* Immutable, and shared by profiles. */
struct listings {
	_Atomic size_t references;
	struct listing **items; /* by object, symbol and start */
	size_t count;
};

/* Takes over the array and its references. Of two for the same code, it keeps the fuller. */
struct listings *listings_new(struct listing **items, size_t count);

/* All of these take NULL. */
struct listings *listings_ref(struct listings *self);
void listings_unref(struct listings *self);

/* Adds those of `more` that `*sum` lacks. It may replace `*sum`, which may be NULL. */
void listings_add(struct listings **sum, struct listings *more);

/* Sets *first to those of one function, and returns how many they are. */
size_t listings_of(const struct listings *self, const char *symbol, const char *object,
		   struct listing *const **first);

#endif
