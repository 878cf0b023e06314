/* What the screen asks the rest of pmtop to do. */
#include <signal.h>
#include <stdlib.h>

#include "pmtop/app/screen.h"
#include "pmtop/cli/userconfig.h"
#include "pmtop/pmu/inventory.h"
#include "pmtop/sys/clock.h"
#include "pmtop/sys/procinfo.h"
#include "pmtop/sys/signals.h"

static unsigned apply(void *context, const struct viewport *viewport)
{
	struct interactive *self = context;

	if (self->worker)
		worker_update(self->worker, viewport, run_update_request(self->run));
	return self->run->request.generation;
}

static bool complete_set(void *context, struct eventset *set, struct error *error)
{
	const struct interactive *self = context;

	config_complete_set(self->run->config, set);
	return inventory_check_set(set, error);
}

static struct catalog *catalog(void *context)
{
	struct interactive *self = context;

	if (!self->event_prober)
		self->event_prober = event_prober_start(self->run->config, self->wake);
	return event_prober_catalog(self->event_prober);
}

static char *save(void *context, struct error *error)
{
	const struct run *run = ((struct interactive *)context)->run;
	char *path = userconfig_path(run->options);

	if (!path)
		error_fail(error, "Not saved: HOME is not set; start pmtop with --config FILE");
	else if (userconfig_save(run->config, run->options, path, error))
		return path;
	free(path);
	return NULL;
}

static void profile_start(void *context, const struct profile_target *target)
{
	struct interactive *self = context;
	struct profiler_options options = sampling_options(self->run->options, self->run->config);

	self->sampling = sampling_start(target, &options, self->run->config->settings.interval_ns,
					self->wake, self->sampling);
}

static struct profile *profile_latest(void *context, struct error *error)
{
	return sampling_latest(((struct interactive *)context)->sampling, error);
}

static void profile_rate(void *context, bool faster)
{
	sampling_change_rate(((struct interactive *)context)->sampling, faster);
}

static void profile_stop(void *context)
{
	sampling_stop(((struct interactive *)context)->sampling);
}

static void jump(void *context, uint64_t time_ns)
{
	struct interactive *self = context;

	replay_jump(&self->run->replay, self->tui, time_ns);
	self->frame_shown_at = clock_now();
}

void host_step(void *context, bool forward)
{
	struct interactive *self = context;
	struct replay *replay = &self->run->replay;
	struct frame *frame = replay_step(replay, forward);
	struct error warning;

	self->frame_shown_at = clock_now();
	if (!frame || frame->exit_status >= 0)
		tui_pause(self->tui);
	else if (forward)
		tui_show(self->tui, frame);
	else
		jump(self, frame->time_ns);
	if (reader_warning(replay->reader, &warning))
		tui_complain(self->tui, &warning);
}

static bool add_metric(void *context, const char *definition, struct error *error)
{
	struct replay *replay = &((struct interactive *)context)->run->replay;

	if (!replay->current || !replay_add_metric(replay, definition, error))
		return !replay->current;
	jump(context, replay->current->time_ns);
	return true;
}

static bool send_signal(const struct task *task, int number, struct error *error)
{
	return signals_send(task->pid, task->tid, task->start_ns, number, error);
}

static void quit(void *context)
{
	struct interactive *self = context;
	const struct child *child = &self->run->child;

	self->done = !child->pid;
	if (child->pid) {
		child_signal(child, self->asked_to_end ? SIGKILL : SIGTERM);
		child_signal(child, SIGCONT);
	}
	self->asked_to_end = true;
}

void host_init(struct interactive *self)
{
	struct run *run = self->run;

	self->host = (struct tui_host){
		.context = self,
		.settings = &run->config->settings,
		.sets = &run->config->sets,
		.output = run->child.pid ? &self->output : NULL,
		.apply = apply,
		.complete_set = complete_set,
		.catalog = catalog,
		.save = save,
		.profile_start = profile_start,
		.profile_latest = profile_latest,
		.profile_rate = profile_rate,
		.profile_stop = profile_stop,
		.timeline = run->replay.reader ? &run->replay.timeline : NULL,
		.step = host_step,
		.jump = jump,
		.add_metric = add_metric,
		.find_user = procinfo_find_user,
		.signal = send_signal,
		.quit = quit,
	};
}
