/*
 * Writes on a thread of its own, so that a reader that has stopped reading holds nothing else up.
 */
#ifndef PMTOP_OUTPUT_WRITER_H
#define PMTOP_OUTPUT_WRITER_H

#include "pmtop/base/util.h"

struct writer;

/* Returns NULL if no thread can be started. The descriptor stays the caller's. */
struct writer *writer_start(int fd);

/* Whether megabytes are already waiting. */
bool writer_is_behind(struct writer *self);

/* Takes over the text. Returns the -errno of an earlier write that failed, or 0. */
int writer_add(struct writer *self, char *text, size_t length);

/* Waits until all is written, and frees the writer. Returns 0 or -errno. */
int writer_finish(struct writer *self);

#endif
