/* Finds the lines and inlined functions at addresses of one object, in the background. */
#ifndef PMTOP_SOURCES_SAMPLER_LINE_READER_H
#define PMTOP_SOURCES_SAMPLER_LINE_READER_H

#include "pmtop/symbols/object.h"

struct line_reader;

struct line_batch {
	struct line_question {
		uint64_t address;
		struct source_frames frames; /* the answer */
		void *owner;
	} * items;
	size_t count;
	bool is_late; /* a file system was too slow, so another reader may find more */
};

/* It keeps the debug information from its first batch on. */
struct line_reader *line_reader_new(const struct object *object);

/* It takes NULL, and never waits. A thread that is still reading frees the rest. */
void line_reader_free(struct line_reader *self);

/* Takes over a batch. The one before must have been taken back. */
void line_reader_start(struct line_reader *self, struct line_batch batch);

/*
 * Gives the batch back, and the notes on files that were not read, if it is done within a time from
 * now. `refusals` may be NULL.
 */
bool line_reader_finish(struct line_reader *self, uint64_t wait_ns, struct line_batch *batch,
			struct refusals *refusals);

void line_batch_free(struct line_batch *batch);

#endif
