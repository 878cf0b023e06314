/* Adds up the tables of a range of a file, in the background. */
#ifndef PMTOP_ENGINE_RANGE_JOB_H
#define PMTOP_ENGINE_RANGE_JOB_H

#include "pmtop/engine/engine.h"
#include "pmtop/view/table/table_total.h"

struct range_job;

/* Takes over an engine from engine_open_again(). It writes to the eventfd `wake` as it goes on. */
struct range_job *range_job_new(struct engine *engine, int wake);
void range_job_free(struct range_job *self);

/*
 * Asks for the total between two positions, with the intervals at both. Returns whatever is new of
 * that total since the last call, and the caller takes over its table.
 */
struct range_total range_job_ask(struct range_job *self, uint64_t first, uint64_t last,
				 const struct settings *settings);

#endif
