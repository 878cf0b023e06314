#include "commands/stat.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "pmtop/base/safe_path.h"
#include "pmtop/sources/fixed/stat_target.h"

struct stat_loop {
	struct run *run;
	const struct stat_options *flags;
	struct destination destination;
	int failure; /* of the first piece that could not be written */
	struct stat_mean runs;
};

static void end_piece(struct stat_loop *self, FILE *piece)
{
	bool taken;
	int result = destination_end(&self->destination, piece, false, &taken);

	self->failure = self->failure ? self->failure : result;
}

/* As perf does, so that the runs in a file can be told apart. */
static void note_start(struct destination *destination)
{
	time_t now = time(NULL);
	char text[32];

	snprintf(destination->heading, sizeof(destination->heading), "# started on %s\n",
		 ctime_r(&now, text));
}

/* Leaves `mean` empty. */
static void print(struct stat_loop *self, struct stat_mean *mean)
{
	const struct run *run = self->run;
	const struct child_usage *used = &run->child.usage;
	struct stat_usage usage = { used->user_ns, subtract_capped(used->cpu_ns, used->user_ns) };
	bool counts_command = !run->options->all_cpus && !run->options->pids.count;
	FILE *piece = destination_begin(&self->destination);

	stat_mean_finish(mean);
	stat_print(piece, &self->run->stat.layout, mean, counts_command ? &usage : NULL);
	end_piece(self, piece);
	stat_mean_clear(mean);
}

static bool tasks_have_exited(const struct run *run)
{
	return !run->child.pid && stat_target_has_exited(&(struct stat_target){
					  .tasks = run->config->settings.selection });
}

/*
 * Waits until the interval has lasted this long, or for 0 for ever. Returns false if the run ends.
 */
static bool wait_for(struct run *run, uint64_t ms)
{
	struct error ignored; /* only a new request can fail */

	run->orders.settings.interval_ns = ms ? ms * NS_PER_MS : INT64_MAX;
	engine_configure(run->engine, &run->orders, &ignored);
	return run_wait(run) && !tasks_have_exited(run);
}

/* Counts until the command or the tasks end, a signal comes, or the flags say to stop. */
static void count(struct stat_loop *self)
{
	const struct stat_options *flags = self->flags;
	struct run *run = self->run;
	bool going = true;

	if (flags->delay_ms) {
		going = wait_for(run, flags->delay_ms);
		engine_next(run->engine);
		engine_begin(run->engine);
	}
	for (uint64_t done = 1;; done++) {
		going = going &&
			wait_for(run, flags->interval_ms ? flags->interval_ms : flags->timeout_ms);

		struct frame *frame = engine_next(run->engine);
		struct stat_mean interval = { 0 };

		if (flags->interval_ms) {
			stat_mean_add(&interval, frame);
			print(self, &interval);
		}
		if (!going || !flags->interval_ms || done == flags->interval_count ||
		    (self->failure && !run->child.pid))
			return;
	}
}

/* A command that outlasts --timeout or --interval-count is ended, which is no failure of it. */
static void end_command(struct run *run)
{
	bool outlasted = !child_poll(&run->child);

	if (outlasted)
		child_signal(&run->child, SIGTERM);
	run_wait_for_command(run);
	child_reap(&run->child);
	if (outlasted && !run->termination && run->child.status == 128 + SIGTERM)
		run->child.status = 0;
}

static bool run_once(struct stat_loop *self, struct error *error)
{
	struct run *run = self->run;

	if (!run_begin(run, error))
		return false;
	count(self);
	if (run->child.pid)
		end_command(run);
	if (!self->flags->interval_ms || self->flags->summary)
		stat_mean_add(&self->runs, engine_summarize(run->engine));
	return true;
}

/*
 * As in perf, a run that fails doesn't stop the rest. Its status is the one that pmtop ends with.
 */
static bool run_all(struct stat_loop *self, struct error *error)
{
	struct run *run = self->run;
	int failed_with = 0;

	for (uint64_t done = 1;; done++) {
		if (!run_once(self, error))
			return false;
		failed_with = run->child.status ? run->child.status : failed_with;

		bool last = done == self->flags->runs || run->termination || self->failure;

		if (last) {
			run->child.status = failed_with;
			/* Ctrl-C is how counting without a command is meant to end. */
			run->ending_signal = run->ending_signal == SIGINT ? 0 : run->ending_signal;
			run_limit_ending(run);
		}
		if (self->runs.runs && (last || !self->flags->runs)) {
			self->runs.last->exit_status = run->child.status;
			print(self, &self->runs);
		}
		if (last)
			return true;
		if (!run_repeat(run, error))
			return false;
	}
}

bool stat_run(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	struct stat_loop self = { .run = run, .flags = &options->stat };

	if (!destination_open(&self.destination, options->output_path,
			      &(struct destination_options){
				      .appends = self.flags->appends,
				      .descriptor = self.flags->descriptor
							    ? (int)self.flags->descriptor
							    : STDERR_FILENO },
			      error))
		return false;
	if (self.destination.path && !run->stat.layout.json)
		note_start(&self.destination);

	bool ran = run_all(&self, error);
	int closed = destination_close(&self.destination);

	stat_mean_clear(&self.runs);
	return ran && (!(self.failure || closed) ||
		       safe_path_explain(error, "write",
					 options->output_path ? options->output_path : "the report",
					 self.failure ? self.failure : closed));
}
