/* Finds lines in one object, in the background. */
#ifndef PMTOP_SOURCES_SAMPLER_LINE_READER_H
#define PMTOP_SOURCES_SAMPLER_LINE_READER_H

#include "pmtop/symbols/object.h"

struct line_reader;

struct line_reader *line_reader_new(const struct object *object);

/* It never waits. A thread that is still reading frees the rest. */
void line_reader_free(struct line_reader *self);

/* The line is that of the program's own code, where a system header's was inlined into that. */
void line_reader_ask(struct line_reader *self, uint64_t address);

/* Gathers the answers. It waits for them as job_thread_wait() does. */
void line_reader_wait(struct line_reader *self, uint64_t ns);

/* Takes the next of those, in the order of the questions. The caller frees it. */
bool line_reader_take(struct line_reader *self, struct frame_source *source);

#endif
