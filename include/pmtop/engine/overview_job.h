/*
 * Reads a whole file in the background, for its timeline. It first reads a few hundred
 * intervals from all over it, so that the graph has its shape at once.
 */
#ifndef PMTOP_ENGINE_OVERVIEW_JOB_H
#define PMTOP_ENGINE_OVERVIEW_JOB_H

#include "pmtop/engine/engine.h"
#include "pmtop/view/table/overview.h"

struct overview_job;

/* Takes over an engine from engine_open_again(), or NULL. It writes to the eventfd `wake` as it
 * goes on. */
struct overview_job *overview_job_start(struct engine *engine, const struct timespan *span,
					int wake);
void overview_job_free(struct overview_job *self);

/* What is known so far; see overview_get(). */
void overview_job_get(struct overview_job *self, const char *name, struct time_series *series);

#endif
