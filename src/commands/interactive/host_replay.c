#include "commands/interactive/host_replay.h"

#include "pmtop/base/alloc.h"

static void step(void *context, bool forward)
{
	worker_move(((struct host *)context)->worker,
		    (struct move){ .kind = forward ? MOVE_FORWARD : MOVE_BACK });
}

static void jump(void *context, uint64_t position)
{
	struct host *self = context;

	worker_move(self->worker,
		    (struct move){ MOVE_TO, MIN(position, self->timeline.span.last), NULL });
}

static void mark_range(void *context, uint64_t start, uint64_t shown)
{
	struct host *self = context;

	self->run->orders.range_start = start;
	range_job_free(self->range);
	self->range = NULL;
	worker_order(self->worker, &self->run->orders);
	jump(self, shown);
}

static void drop_jobs(struct host *self)
{
	overview_job_free(self->overview);
	range_job_free(self->range);
	self->overview = NULL;
	self->range = NULL;
}

static bool add_metric(void *context, const struct frame *shown, const char *definition,
		       struct error *error)
{
	struct host *self = context;

	if (!replay_setup_check_metric(shown->layout->set, definition, error))
		return false;
	APPEND(self->formulas.items, self->formulas.count, xstrdup(definition));
	drop_jobs(self);
	worker_move(self->worker, (struct move){ MOVE_TO, shown->position, xstrdup(definition) });
	return true;
}

/* A reader for another thread, with the same formulas; or NULL. */
static struct reader *open_again(const struct host *self)
{
	const struct options *options = self->run->options;
	struct reader *reader = reader_open_again(self->run->replay.reader);

	for (size_t i = 0; reader && i < options->metrics.count; i++)
		reader_add_metric(reader, options->metrics.items[i]);
	for (size_t i = 0; reader && i < self->formulas.count; i++)
		reader_add_metric(reader, self->formulas.items[i]);
	return reader;
}

static void series(void *context, const char *name, struct time_series *found)
{
	struct host *self = context;

	if (!self->overview)
		self->overview =
			overview_job_start(open_again(self), &self->timeline.span, self->wake);
	overview_job_get(self->overview, name, found);
}

static struct range_total range_total(void *context, uint64_t first, uint64_t last)
{
	struct host *self = context;
	struct reader *reader = self->range ? NULL : open_again(self);

	if (reader)
		self->range = range_job_new(reader, self->wake);
	return self->range ? range_job_ask(self->range, first, last, &self->run->config->settings)
			   : (struct range_total){ .finished = true };
}

void host_replay_init(struct host *self)
{
	const struct replay_setup *replay = &self->run->replay;

	self->timeline = (struct timeline){ replay->span, reader_machine(replay->reader) };
	self->calls.timeline = &self->timeline;
	self->calls.step = step;
	self->calls.jump = jump;
	self->calls.mark_range = mark_range;
	self->calls.add_metric = add_metric;
	self->calls.series = series;
	self->calls.range_total = range_total;
}

void host_replay_stop(struct host *self)
{
	drop_jobs(self);
	names_free(&self->formulas);
}
