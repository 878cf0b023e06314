#include "commands/interactive/screen_replay.h"

#include "pmtop/base/alloc.h"

static void step(struct tui_replay *replay, bool forward)
{
	worker_move(((struct screen_replay *)replay)->worker,
		    (struct move){ .kind = forward ? MOVE_FORWARD : MOVE_BACK });
}

static void jump(struct tui_replay *replay, uint64_t position)
{
	struct screen_replay *self = (struct screen_replay *)replay;

	worker_move(self->worker, (struct move){ MOVE_TO, MIN(position, replay->span.last), NULL });
}

void screen_replay_drop_range(struct screen_replay *self)
{
	range_job_free(self->range);
	self->range = NULL;
}

static void drop_jobs(struct screen_replay *self)
{
	overview_job_free(self->overview);
	self->overview = NULL;
	screen_replay_drop_range(self);
}

static bool add_metric(struct tui_replay *replay, const struct frame *shown, const char *definition,
		       struct error *error)
{
	struct screen_replay *self = (struct screen_replay *)replay;

	if (!replay_setup_check_metric(shown->layout->set, definition, error))
		return false;

	char *formula = xstrdup(definition);

	APPEND(self->formulas.items, self->formulas.count, formula);
	drop_jobs(self);
	worker_move(self->worker, (struct move){ MOVE_TO, shown->position, formula });
	return true;
}

/* An engine for another thread, with the same formulas; or NULL. */
static struct engine *open_again(const struct screen_replay *self)
{
	const struct options *options = self->run->options;
	struct engine *engine = engine_open_again(self->run->engine);

	for (size_t i = 0; engine && i < options->metrics.count; i++)
		engine_add_metric(engine, options->metrics.items[i]);
	for (size_t i = 0; engine && i < self->formulas.count; i++)
		engine_add_metric(engine, self->formulas.items[i]);
	return engine;
}

static void series(struct tui_replay *replay, const char *name, struct time_series *found)
{
	struct screen_replay *self = (struct screen_replay *)replay;

	if (!self->overview)
		self->overview = overview_job_start(open_again(self), &replay->span, self->wake);
	overview_job_get(self->overview, name, found);
}

static struct range_total range_total(struct tui_replay *replay, uint64_t first, uint64_t last)
{
	struct screen_replay *self = (struct screen_replay *)replay;
	struct engine *engine = self->range ? NULL : open_again(self);

	if (engine)
		self->range = range_job_new(engine, self->wake);
	return self->range ? range_job_ask(self->range, first, last, &self->run->config->settings)
			   : (struct range_total){ .finished = true };
}

void screen_replay_init(struct screen_replay *self, const struct run *run, int wake)
{
	*self = (struct screen_replay){ .run = run, .wake = wake };
	self->tui = (struct tui_replay){
		.span = run->replay.span,
		.machine = engine_file(run->engine)->machine,
		.step = step,
		.jump = jump,
		.add_metric = add_metric,
		.series = series,
		.range_total = range_total,
	};
}

void screen_replay_stop(struct screen_replay *self)
{
	drop_jobs(self);
	names_free(&self->formulas);
}
