/*
 * Empties the rings on a thread of its own. A ring holds the stacks of only some tens of
 * milliseconds, and reading a large program's symbols takes longer than that.
 */
#ifndef PMTOP_SOURCES_SAMPLER_RING_READER_H
#define PMTOP_SOURCES_SAMPLER_RING_READER_H

#include "sources/sampler/cpu_rings.h"

struct ring_reader;

/* The rings must outlive it. It wakes when one is filling up, or after the timeout unless that is
 * -1. */
struct ring_reader *ring_reader_start(const struct cpu_rings *rings, int timeout_ms,
				      struct error *error);
void ring_reader_stop(struct ring_reader *self);

/* It becomes readable when enough records are waiting to be worth taking. */
int ring_reader_descriptor(const struct ring_reader *self);

/* Takes all that has been written so far, unsorted. The caller frees the records and the array. */
struct record_batch ring_reader_take(struct ring_reader *self);

#endif
