#include "pmtop/engine/overview_job.h"

#include <stdlib.h>

#include "engine/background.h"
#include "pmtop/base/alloc.h"

#define PROBES 256
#define PROBE_FROM_INTERVALS 4096 /* a shorter file is read whole just as soon */

struct overview_job {
	struct background background;
	struct engine *engine;
	uint64_t first, last;
	size_t steps;
	bool probing;

	pthread_mutex_t lock; /* guards the rest */
	struct overview overview;
	double progress;
};

static bool step(void *context)
{
	struct overview_job *self = context;
	uint64_t length = subtract_capped(self->last, self->first);

	if (self->probing) {
		self->probing = self->steps < PROBES;
		engine_skip_to(self->engine,
			       self->first + length / PROBES * (self->steps % PROBES));
	}

	struct frame *frame = engine_next(self->engine);
	bool more = self->probing || (frame && frame->position <= self->last);

	pthread_mutex_lock(&self->lock);
	if (frame && more && !frame_is_summary(frame))
		overview_add(&self->overview, frame);
	if (!self->probing)
		self->progress = more && frame
					 ? (double)subtract_capped(frame->position, self->first) /
						   (double)(length + frame->span_ns)
					 : 1;
	pthread_mutex_unlock(&self->lock);
	if (!self->steps++ && frame)
		self->probing = length / frame->span_ns > PROBE_FROM_INTERVALS;
	return more;
}

struct overview_job *overview_job_start(struct engine *engine, const struct timespan *span,
					int wake)
{
	struct overview_job *self = xcalloc(1, sizeof(*self));

	*self = (struct overview_job){ .background = { step, .context = self, .wake = wake },
				       .engine = engine,
				       .first = span->first,
				       .last = span->last,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .overview = { .first = span->first, .last = span->last } };
	if (engine) {
		engine_skip_rows(engine);
		background_start(&self->background);
	}
	return self;
}

void overview_job_free(struct overview_job *self)
{
	if (!self)
		return;
	background_stop(&self->background);
	engine_free(self->engine);
	overview_free(&self->overview);
	free(self);
}

void overview_job_get(struct overview_job *self, const char *name, struct time_series *series)
{
	pthread_mutex_lock(&self->lock);
	overview_get(&self->overview, name, series);
	series->progress = self->progress;
	pthread_mutex_unlock(&self->lock);
}
