/* Finds the lines and inlined calls at an address, in a file's DWARF or in its debug file's. */
#ifndef PMTOP_SYMBOLS_SOURCE_LINES_H
#define PMTOP_SYMBOLS_SOURCE_LINES_H

#include "pmtop/symbols/debug_file.h"
#include "pmtop/symbols/source_frames.h"

struct source_lines;

/*
 * Returns NULL if there is no DWARF, or no libdw. It goes on reading as it is asked, so it keeps
 * large files open, and files->refusals must outlive it. One thread at a time may use it.
 */
struct source_lines *source_lines_read(struct object_files *files);
void source_lines_free(struct source_lines *self);

/* `self` may be NULL. The caller frees the result, which has up to INLINED_MAX frames. */
struct source_frames source_lines_frames(struct source_lines *self, uint64_t address);

/* Whether a file system was too slow for some part. That part stays unread until a new reading. */
bool source_lines_is_late(const struct source_lines *self);

#endif
