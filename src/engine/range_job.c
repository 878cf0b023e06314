#include "pmtop/engine/range_job.h"

#include <stdlib.h>

#include "engine/background.h"
#include "pmtop/base/alloc.h"

struct range_job {
	struct background background;
	struct engine *engine;
	uint64_t first, last;
	struct settings settings;
	struct table_total total;
	uint64_t start_ns;
	uint64_t reached; /* the position of the last interval that is in the total, or 0 */
	bool must_seek, set_changed;

	pthread_mutex_t lock; /* guards the next */
	struct range_total result;
};

static bool step(void *context)
{
	struct range_job *self = context;

	if (self->must_seek)
		engine_skip_to(self->engine, self->reached ? self->reached + 1 : self->first);
	self->must_seek = false;

	struct frame *frame = engine_next(self->engine);
	bool within = frame && frame->position <= self->last;
	bool wanted = within && !frame_is_summary(frame) && !frame->profile;

	self->set_changed = wanted && !table_total_fits(&self->total, frame);
	if (wanted && !self->set_changed) {
		if (!self->reached)
			self->start_ns = subtract_capped(frame->time_ns, frame->span_ns);
		table_total_add(&self->total, frame, &self->settings);
		self->reached = frame->position;
	}
	return within && !self->set_changed;
}

/* Returns the result that it replaces. */
static struct range_total exchange(struct range_job *self, struct range_total result)
{
	pthread_mutex_lock(&self->lock);

	struct range_total before = self->result;

	self->result = result;
	pthread_mutex_unlock(&self->lock);
	return before;
}

static void report(void *context, bool finished)
{
	struct range_job *self = context;
	struct range_total result = { table_total_so_far(&self->total, &self->settings),
				      self->start_ns, finished, self->set_changed };

	table_free(exchange(self, result).table);
}

struct range_job *range_job_new(struct engine *engine, int wake)
{
	struct range_job *self = xcalloc(1, sizeof(*self));

	self->background = (struct background){ step, report, self, .wake = wake };
	self->engine = engine;
	self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	return self;
}

void range_job_free(struct range_job *self)
{
	if (!self)
		return;
	background_stop(&self->background);
	table_free(self->result.table);
	table_total_clear(&self->total);
	engine_free(self->engine);
	free(self);
}

struct range_total range_job_ask(struct range_job *self, uint64_t first, uint64_t last,
				 const struct settings *settings)
{
	bool same_rows = settings_choose_same_rows(settings, &self->settings);

	if (same_rows && first == self->first && last == self->last)
		return exchange(self, (struct range_total){ 0 });
	background_stop(&self->background);
	table_free(exchange(self, (struct range_total){ 0 }).table);
	/* Playing on only lengthens the range, so what has been added up is kept. */
	if (!same_rows || first != self->first || last < self->reached || self->set_changed) {
		table_total_clear(&self->total);
		self->reached = 0;
	}
	self->first = first;
	self->last = last;
	self->settings = *settings;
	self->must_seek = true;
	background_start(&self->background);
	return (struct range_total){ 0 };
}
