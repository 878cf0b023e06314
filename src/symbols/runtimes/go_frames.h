/* The lines and the inlined functions of Go's code. */
#ifndef PMTOP_SYMBOLS_RUNTIMES_GO_FRAMES_H
#define PMTOP_SYMBOLS_RUNTIMES_GO_FRAMES_H

#include "pmtop/symbols/source_frames.h"
#include "symbols/runtimes/go_table.h"

/* Without the trees of inlined calls, code that was inlined has no frames. */
void go_frames_read_trees(struct go_table *table, struct go_image *image);

/* Returns false if the address is not in Go's code. `table` may be NULL. */
bool go_frames_find(const struct go_table *table, uint64_t address, struct source_frames *frames);

#endif
